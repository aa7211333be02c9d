#include "start_choice.hpp"

#include "ciorch/base/glob.hpp"
#include "ciorch/base/json_codec.hpp"

#include "../reuse/job_inputs.hpp"
#include "../reuse/named_files.hpp"
#include "build_objects.hpp"

namespace ciorch::agent {
namespace {

/// Whether a step's accesses, which are sorted, tell of this path or of a folder that it lies in.
bool has_touched(const Strings& accessed, const std::string& path) {
    for (std::string each = "/" + path;; each.resize(each.rfind('/'))) {
        if (std::ranges::binary_search(accessed, each + "/...")) return true;
        if (each.empty()) return std::ranges::binary_search(accessed, "/" + path);
    }
}

/// With a `*` in place of each expression.
std::string glob_for_name(std::string name) {
    for (std::size_t start = name.find("${{"); start != std::string::npos; start = name.find("${{")) {
        const std::size_t end = name.find("}}", start);
        name.replace(start, end == std::string::npos ? end : end + 2 - start, "*");
    }
    return std::string(trim(name));
}

class StartChooser {
public:
    StartChooser(const JobHistory& history, const ResumeFacts& today) : history_(history), today_(today) {}

    StartChoice choose() {
        if (std::string reason = reason_to_set_up(); !reason.empty()) return {.reason = std::move(reason)};
        std::size_t step = first_step_to_run();
        while (true) {
            const StepRecord& record = history_.steps[step];
            const std::string obstacle = obstacle_before(record);
            if (obstacle.empty()) break;
            if (step == 0) return {.reason = choice_.reason.empty() ? "its first step has to run" : choice_.reason};
            choice_.reason = fmt::format("nothing is kept from before {}: {}", record.name, obstacle);
            --step;
        }
        const StepRecord& record = history_.steps[step];
        choice_.step = step;
        // A build tool notices changes to the sources that it knows. It does not notice a new header that hides
        // another, a file of options, or an archive whose files have old times.
        const auto is_noticed = [&](const Edit::Change& change) {
            return change.is_content_only && (is_source(change.path) || !has_touched(record.accessed, change.path));
        };
        choice_.keeps_objects = record.has_objects && changed_input(step).empty() && reason_to_repeat(record).empty() &&
                                std::ranges::all_of(today_.edits.since(record.before.tree).changes, is_noticed);
        std::erase_if(choice_.overruled, [&](const auto& each) { return each.first >= step; });
        return std::move(choice_);
    }

private:
    std::string reason_to_set_up() {
        if (history_.steps.empty() || steps_.empty()) return "it has not reached its first step before";
        if (const Strings names = differing_names(history_.setup.inputs, today_.setup_inputs); !names.empty())
            return "this has changed: " + join(names, "; ");
        for (const auto& [step, inputs] : history_.steps_with_pre) {
            if (step >= steps_.size() || inputs != step_inputs(today_.assignment, steps_[step]))
                return "a step has changed whose action runs a script before the first step";
        }
        if (std::string reason = reason_to_repeat(history_.setup); !reason.empty()) return reason;
        return edit_that_affects(history_.setup, json::encode(today_.assignment.body->conda));
    }

    std::size_t first_step_to_run() {
        const std::size_t last = std::min(history_.steps.size(), steps_.size()) - 1;
        const std::optional<std::size_t> asked = asked_step();
        choice_.lacks_asked_step = !asked && !today_.assignment.resume.from.empty();
        for (std::size_t step = 0; step < last && step != asked; ++step) {
            choice_.reason = changed_input(step);
            if (choice_.reason.empty()) choice_.reason = reason_to_repeat(history_.steps[step]);
            if (!choice_.reason.empty()) return step;
            std::string edit = edit_that_affects(history_.steps[step], json::encode(steps_[step]));
            if (edit.empty()) continue;
            (asked ? choice_.overruled[step] : choice_.reason) = std::move(edit);
            if (!asked) return step;
        }
        if (asked > last) choice_.reason = fmt::format("it has not got past {} before", history_.steps[last].name);
        return std::min(last, asked.value_or(last));
    }

    std::optional<std::size_t> asked_step() const {
        const std::string& from = today_.assignment.resume.from;
        const expr::Scope scope{today_.assignment.contexts.members()};
        for (std::size_t step = 0; step < steps_.size() && !from.empty(); ++step) {
            const workflow::Step& each = steps_[step];
            if (from == std::to_string(step + 1) || from == each.id ||
                matches_wildcard(from, workflow::name_of_step(each, scope)) || matches_wildcard(from, each.uses))
                return step;
        }
        // Only a running job can evaluate a name such as `Test on ${{ runner.os }}`.
        for (std::size_t step = 0; step < steps_.size() && !from.empty(); ++step) {
            const std::string glob = glob_for_name(steps_[step].name.source.to_string());
            if (glob != "*" && matches_wildcard(glob, from)) return step;
        }
        return std::nullopt;
    }

    std::string changed_input(std::size_t step) const {
        const StepRecord& record = history_.steps[step];
        const Strings names = differing_names(record.inputs, step_inputs(today_.assignment, steps_[step]));
        if (contains(names, "its definition")) return fmt::format("{} has changed", record.name);
        return names.empty() ? "" : fmt::format("{} uses {}, which has changed", record.name, names.front());
    }

    /// Those that `--from` cannot overrule.
    std::string reason_to_repeat(const StepRecord& record) const {
        if (!record.obstacle.empty()) return record.name + record.obstacle.substr(std::string_view("it").size());
        if (const Strings names = today_.changed_reads(record.reads); !names.empty())
            return fmt::format("{} uses {}, which has changed", record.name, names.front());
        const Edit& edit = today_.edits.since(record.tree);
        if (record.has_fixed_checkout && !edit.changes.empty())
            return fmt::format("{} makes a checkout that edits cannot be copied into", record.name);
        if (record.checks_out && !edit.needs_checkout.empty()) return edit.needs_checkout + " has changed";
        return {};
    }

    std::string edit_that_affects(const StepRecord& record, const Json& definition) {
        const bool had_checkout = has_checkout_;
        has_checkout_ = has_checkout_ || record.checks_out;
        if (record.is_passed_over) return "--from has passed over " + record.name;
        const StringMap& named_values = record.event_inputs;
        if (const Strings names = differing_names(named_values, inputs_named_as(today_.assignment, named_values));
            !names.empty())
            return fmt::format("{} may use {}, which has changed", record.name, names.front());
        const Strings& accessed = record.accessed;
        const Edit& edit = today_.edits.since(record.tree);
        const NamedFiles named(today_.assignment, definition);
        const auto has_read = [&](const std::string& path) { return has_touched(accessed, path); };
        for (const Edit::Change& change : edit.changes) {
            if (change.is_folder && change.is_content_only) continue;
            if (has_read(change.path)) return fmt::format("{} has used {}", record.name, change.path);
            // Asking whether a file exists, or is empty, cannot be seen.
            if (had_checkout && named.has(change.path)) return fmt::format("{} names {}", record.name, change.path);
            if (change.is_content_only) continue;
            const bool has_listed =
                std::ranges::binary_search(accessed, "/" + change.path.substr(0, change.path.rfind('/') + 1));
            if (has_listed || std::ranges::any_of(edit.naming_files, has_read))
                return fmt::format("{} may have looked for {}", record.name, change.path);
        }
        const auto is_of_git = [](const std::string& path) {
            return path.starts_with("/.git/") && !path.ends_with('/');
        };
        if (record.commit != today_.assignment.contexts["github"]["sha"].string() &&
            std::ranges::any_of(accessed, is_of_git))
            return fmt::format("{} has used git, and the commit has changed", record.name);
        return {};
    }

    std::string obstacle_before(const StepRecord& record) const {
        if (!record.before.obstacle.empty()) return record.before.obstacle;
        return std::ranges::includes(today_.artifacts, record.before.artifacts)
                   ? ""
                   : "an artifact has expired or was replaced";
    }

    const JobHistory& history_;
    const ResumeFacts& today_;
    const std::vector<workflow::Step>& steps_ = today_.assignment.body->steps;
    bool has_checkout_ = false;
    StartChoice choice_;
};

}  // namespace

StartChoice choose_start(const JobHistory& history, const ResumeFacts& today) {
    return StartChooser(history, today).choose();
}

}  // namespace ciorch::agent
