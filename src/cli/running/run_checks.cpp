#include "run_checks.hpp"

#include "ciorch/plan/step_names.hpp"

#include "../terminal/terminal.hpp"

namespace ciorch::cli {

void check_options_against(const std::vector<Choice>& choices, const RunOptions& options) {
    if (choices.size() != 1 && !options.execution.report_file.empty())
        throw Error("--report takes one workflow, and {} would run", choices.size());
    if (choices.empty()) return;
    const plan::Workflows workflows = map_items(choices, [](const Choice& each) { return each.workflows; });
    plan::check_first_step(options.resume.first_step, workflows);
    const Strings names = options.skip_steps.empty() ? Strings() : plan::step_names(workflows);
    for (const std::string& glob : options.skip_steps) {
        if (!plan::may_match_step(glob, names))
            print_warning(fmt::format("--skip-step '{}' matches no step that the workflow itself has{}", glob,
                                      did_you_mean(glob, names)));
    }
}

}  // namespace ciorch::cli
