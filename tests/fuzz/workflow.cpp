// The input is a workflow, an action, or other YAML.
#include <algorithm>
#include <set>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/plan/preview.hpp"
#include "ciorch/workflow/action.hpp"
#include "ciorch/workflow/load.hpp"
#include "ciorch/workflow/plain_yaml.hpp"
#include "ciorch/workflow/triggers.hpp"

#include "targets.hpp"

namespace ciorch::fuzz {
namespace {

void try_plan(const workflow::LoadedWorkflow& loaded) {
    const auto jobs = unless_refused([&] {
        const workflow::CallGraph graph(loaded, std::vector(loaded.workflow->jobs.size(), true),
                                        [](const workflow::Origin&) { return std::nullopt; });
        return value_or_throw(plan::preview(graph, {{{"github", expr::Object{{"event_name", "push"}}}}}));
    });
    if (!jobs) return;
    std::set<std::string> keys;
    for (std::size_t place = 0; const plan::PreviewJob& job : *jobs) {
        for (const std::size_t need : job.needs) require(need < place, "a job comes after its needs");
        for (const plan::Cell& cell : job.cells) require(keys.insert(cell.key).second, "no two cells have one key");
        ++place;
    }
}

void try_valid(const workflow::LoadedWorkflow& loaded) {
    for (const workflow::Trigger& trigger : loaded.workflow->triggers) {
        const auto changes = [] { return Strings{"notes/a.md"}; };
        why_not_triggered(*loaded.workflow, {trigger.event, expr::Object{{"ref", "refs/heads/main"}}, changes});
        unless_refused([&] { return resolve_inputs(trigger.inputs, {}, {}); });
    }
    for (const workflow::Job& job : loaded.workflow->jobs) {
        const std::string sent = json::write(job.body);
        const auto received = json::read<workflow::JobBody>(sent);
        require(json::write(received) == sent, "a job reaches its agent as it is");
        expr::Mentions mentions;
        received.collect(mentions);
    }
    try_plan(loaded);
}

}  // namespace

void try_workflow(std::string_view input) {
    const workflow::LoadedWorkflow loaded = workflow::load_workflow("file.yml", input);
    require((loaded.workflow == nullptr) == loaded.diagnostics.has_errors(), "a file is either taken or refused");
    require(loaded.render_diagnostics().empty() == loaded.diagnostics.all().empty(), "each problem can be shown");
    const auto lines = std::ranges::count(loaded.text, '\n') + 1;
    for (const Diagnostic& each : loaded.diagnostics.all())
        require(each.position >= ciorch::Position() && each.position.line <= lines, "a problem lies in the file");

    if (loaded.workflow) {
        try_valid(loaded);
    } else if (input.contains("using")) {
        std::ignore = workflow::load_action("action.yml", input);
    } else if (!input.contains("jobs")) {
        std::ignore = workflow::read_typed_yaml("file.yml", input);
    }
}

}  // namespace ciorch::fuzz
