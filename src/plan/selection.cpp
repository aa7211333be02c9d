#include "ciorch/plan/selection.hpp"

#include <algorithm>

#include "ciorch/base/glob.hpp"

namespace ciorch::plan {
namespace {

void remember(Strings& seen, std::string text) {
    constexpr std::size_t most_remembered = 200;
    if (seen.size() < most_remembered && !contains(seen, text)) seen.push_back(std::move(text));
}

void remember_keys(Strings& seen, const std::string& prefix, const expr::Value& values) {
    for (const auto& [key, value] : values.members()) {
        if (value.is_object()) {
            remember_keys(seen, prefix + key + ".", value);
        } else {
            remember(seen, prefix + key);
        }
    }
}

}  // namespace

bool names_job(const std::string& glob, const workflow::Job& job) {
    const std::string own = glob.substr(0, glob.find('/'));
    return (job.call || own == glob) && matches_wildcard(fold_case(own), fold_case(job.id.text));
}

Strings globs_inside(const workflow::Job& job, const Strings& globs) {
    Strings inner;
    for (const std::string& glob : globs) {
        if (!names_job(glob, job)) continue;
        if (!glob.contains('/')) return {};
        inner.push_back(glob.substr(glob.find('/') + 1));
    }
    return inner;
}

std::vector<bool> select_jobs(const workflow::Workflow& workflow, const Strings& globs) {
    const Strings ids = map_items(workflow.jobs, [](const workflow::Job& job) { return job.id.text; });
    std::vector<std::size_t> pending;
    for (const std::string& glob : globs) {
        const std::size_t before = pending.size();
        for (std::size_t i = 0; i < ids.size(); ++i) {
            if (names_job(glob, workflow.jobs[i])) pending.push_back(i);
        }
        if (pending.size() == before) throw Error("--job {} matches no job; the jobs are: {}", glob, list_choices(ids));
    }
    std::vector<bool> selected(ids.size(), globs.empty());
    const auto graph = workflow::needs_graph(workflow);
    while (!pending.empty()) {
        const std::size_t job = pending.back();
        pending.pop_back();
        if (!selected[job]) pending.insert(pending.end(), graph[job].begin(), graph[job].end());
        selected[job] = true;
    }
    return selected;
}

MatrixFilter::MatrixFilter(const Strings& terms) {
    for (const std::string& term : terms) {
        const auto equals = term.find('=');
        if (equals == std::string::npos || equals == 0) throw Error("--matrix takes KEY=GLOB, not '{}'", term);
        terms_.push_back({term.substr(0, equals), term.substr(equals + 1)});
    }
}

bool MatrixFilter::accepts(const expr::Value& values, const std::vector<Term*>& relevant) {
    remember_keys(seen_keys_, "", values);
    std::vector<Term*> matching;
    for (Term* term : relevant) {
        const expr::Value* value = find_matrix_value(values, term->key);
        if (value == nullptr || value->is_object()) continue;
        remember(term->seen_values, value->to_string());
        const bool is_its_number = value->kind() == expr::Value::Kind::number && !term->glob.empty() &&
                                   expr::parse_number(term->glob) == value->to_number();
        if (is_its_number || matches_wildcard(term->glob, value->to_string())) matching.push_back(term);
    }
    const bool accepted = std::ranges::all_of(relevant, [&](const Term* term) {
        return std::ranges::any_of(matching,
                                   [&](const Term* other) { return equals_ignoring_case(other->key, term->key); });
    });
    for (Term* term : matching) term->chose = term->chose || accepted;
    return accepted;
}

std::set<std::string> MatrixFilter::keys_among(const std::vector<Combination>& combinations) const {
    std::set<std::string> keys;
    for (const Term& term : terms_) {
        const auto has_key = [&](const Combination& each) {
            return find_matrix_value(each.values, term.key) != nullptr;
        };
        if (std::ranges::any_of(combinations, has_key)) keys.insert(term.key);
    }
    return keys;
}

std::vector<bool> MatrixFilter::choose(const std::vector<Combination>& combinations) {
    const std::set<std::string> keys = keys_among(combinations);
    std::vector<Term*> relevant;
    for (Term& term : terms_) {
        if (keys.contains(term.key)) relevant.push_back(&term);
    }
    return map_items(combinations, [&](const auto& each) { return terms_.empty() || accepts(each.values, relevant); });
}

std::string MatrixFilter::unmatched_term() const {
    Strings options;
    Strings choices;
    for (const Term& term : terms_) {
        if (term.chose) continue;
        options.push_back(fmt::format("--matrix {}={}", term.key, term.glob));
        if (!term.seen_values.empty()) {
            choices.push_back(fmt::format("the values of {} are: {}", term.key, list_choices(term.seen_values)));
        } else {
            remember(choices, seen_keys_.empty() ? "no job has a matrix" : "the keys are: " + list_choices(seen_keys_));
        }
    }
    return options.empty() ? "" : fmt::format("{} matches no cell; {}", join(options, " "), join(choices, "; "));
}

}  // namespace ciorch::plan
