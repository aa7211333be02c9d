#include "chooser.hpp"

#include <algorithm>

namespace ciorch::plan {
namespace {

expr::Value evaluate_strategy(const workflow::Template& source, const expr::Scope& scope) {
    expr::Value strategy = source.evaluate(scope);
    if (source.is_set() && !strategy.is_object())
        throw Error("line {}: 'strategy' must be a mapping, not {}", source.position.line, describe(strategy.kind()));
    const Strings known{"matrix", "fail-fast", "max-parallel", "sample"};
    for (const auto& key : strategy.members().keys()) {
        if (key == "where") throw Error("'where' must stand in the file, and cannot come from an expression");
        if (!contains(known, key)) throw Error("unknown key '{}' in 'strategy'{}", key, suggest(key, known));
    }
    return strategy;
}

bool asks_for_sample(const expr::Value& strategy) {
    const expr::Value& sample = strategy["sample"];
    if (sample.truthy() && sample.string() != "all" && sample.string() != "pairwise")
        throw Error("'sample' must be pairwise or all, not '{}'", sample.to_string());
    return sample.string() == "pairwise";
}

}  // namespace

bool mentions_need(const expr::Mentions& mentions, std::string_view id) {
    return std::ranges::any_of(mentions.references, [&](const expr::Reference& reference) {
        const Strings& path = reference.path;
        return equals_ignoring_case(path[0], "needs") &&
               (path.size() == 1 || path[1] == "*" || equals_ignoring_case(path[1], id));
    });
}

expr::Mentions strategy_mentions(const workflow::Job& job) {
    expr::Mentions mentions;
    job.strategy.collect(mentions);
    job.where.collect(mentions);
    return mentions;
}

std::function<bool(const expr::Value&)> Planner::Chooser::required_by(const Pulls& pulls) {
    return [unmet = pulls.matched, open = pulls.open](const expr::Value& values) mutable {
        std::size_t met = 0;
        for (Pull& pull : unmet) {
            if (const auto key = project(values, pull.axes)) met += pull.keys.erase(*key);
        }
        for (Pull& pull : open) {
            if (auto key = project(values, pull.axes); key && pull.keys.insert(std::move(*key)).second) ++met;
        }
        return met > 0;
    };
}

Planner::Chooser::Choice Planner::Chooser::choose(std::size_t job, const workflow::Job& variant,
                                                  const expr::Scope& scope, MatrixFilter& filter) {
    Choice choice{evaluate_strategy(variant.strategy, scope)};
    Thinning thinning{.is_pairwise = asks_for_sample(choice.strategy)};
    if (variant.where.is_set()) {
        thinning.where = [holds = variant.where.compile(), inner = scope](const expr::Value& values) mutable {
            inner.contexts.set("matrix", values);
            return holds(inner);
        };
    }
    const bool has_matrix = choice.strategy.members().find("matrix") != nullptr;
    const bool is_narrowed = !filter.empty() || !planner_.job_globs_.empty();
    const Pulls pulls = has_matrix && (is_narrowed || thinning.is_pairwise) ? pulls_on(job) : Pulls{.wants_all = true};
    if (thinning.is_pairwise && (!pulls.matched.empty() || !pulls.open.empty()))
        thinning.is_required = required_by(pulls);

    std::vector<Combination>& combinations = choice.matrix.combinations;
    if (has_matrix) choice.matrix = expand_matrix(choice.strategy["matrix"], thinning);
    // As on GitHub, there is one cell also when `exclude` leaves nothing.
    if (combinations.empty() && (!thinning.where || (!has_matrix && thinning.where({})))) combinations.emplace_back();
    choice.chosen = filter.choose(combinations);
    choice.filter_keys = filter.keys_among(combinations);
    narrow(job, pulls, choice);
    return choice;
}

Planner::Chooser::Pulls Planner::Chooser::pulls_on(std::size_t job) {
    Pulls pulls;
    const auto& jobs = planner_.workflow().jobs;
    for (const std::size_t dependent : planner_.dependents_[job]) {
        Pull pull{matched_axes(jobs[dependent], jobs[job].id.text)};
        if (pull.axes.empty() || !look_ahead(dependent)) {
            pulls.wants_all = true;
            if (!pull.axes.empty()) pulls.open.push_back(std::move(pull));
            continue;
        }
        const Choice& later = *look_ahead(dependent);
        for (std::size_t i = 0; i < later.chosen.size(); ++i) {
            if (auto key = later.chosen[i] ? project(later.matrix.combinations[i].values, pull.axes) : std::nullopt)
                pull.keys.insert(std::move(*key));
        }
        pulls.filter_keys.insert(later.filter_keys.begin(), later.filter_keys.end());
        pulls.matched.push_back(std::move(pull));
    }
    return pulls;
}

/// Only by the needs that are sure to have ended, so that the plan does not depend on timing.
const std::optional<Planner::Chooser::Choice>& Planner::Chooser::look_ahead(std::size_t job) {
    const auto [found, is_new] = ahead_.try_emplace(job);
    if (!is_new) return found->second;
    const auto& jobs = planner_.workflow().jobs;
    const expr::Mentions mentions = strategy_mentions(jobs[job]);
    const auto is_unknown = [&](std::size_t need) {
        const bool has_ended = std::ranges::count(planner_.needs()[root_], need) > 0 && !planner_.overlaps(root_, need);
        return !has_ended && mentions_need(mentions, jobs[need].id.text);
    };
    if (std::ranges::any_of(planner_.needs()[job], is_unknown)) return found->second;
    try {
        MatrixFilter filter = planner_.filter_;
        return found->second = choose(job, jobs[job], planner_.scope_of(job, {}), filter);
    } catch (const Error&) {
        return found->second;  // it fails in its turn
    }
}

/// Those that have passed the filter, and others only for the keys that none of them has.
void Planner::Chooser::add_counterparts(const Pull& pull, const std::vector<bool>& filtered, Choice& choice) {
    const std::vector<Combination>& combinations = choice.matrix.combinations;
    std::unordered_set<std::string> unmet = pull.keys;
    for (const bool passes_filter : {true, false}) {
        for (std::size_t i = 0; i < combinations.size(); ++i) {
            const auto key = filtered[i] == passes_filter ? project(combinations[i].values, pull.axes) : std::nullopt;
            if (!key || !(passes_filter ? pull.keys : unmet).contains(*key)) continue;
            choice.chosen[i] = true;
            if (passes_filter) unmet.erase(*key);
        }
    }
}

void Planner::Chooser::narrow(std::size_t job, const Pulls& pulls, Choice& choice) const {
    const std::vector<bool> filtered = choice.chosen;
    const Strings& globs = planner_.job_globs_;
    const auto names_it = [&](const std::string& glob) { return names_job(glob, planner_.workflow().jobs[job]); };
    const bool is_asked_for = (globs.empty() || std::ranges::any_of(globs, names_it)) &&
                              std::ranges::includes(choice.filter_keys, pulls.filter_keys);
    if (!is_asked_for && !pulls.wants_all) choice.chosen.assign(filtered.size(), false);
    choice.filter_keys.insert(pulls.filter_keys.begin(), pulls.filter_keys.end());

    bool is_needed = pulls.wants_all && !planner_.dependents_[job].empty();
    for (const Pull& pull : pulls.matched) {
        is_needed = is_needed || !pull.keys.empty();
        add_counterparts(pull, filtered, choice);
    }
    // Skipping it would skip the cells that were asked for.
    if (is_needed && std::ranges::count(choice.chosen, true) == 0) choice.chosen.flip();
}

}  // namespace ciorch::plan
