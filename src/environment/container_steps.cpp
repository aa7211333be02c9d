#include <algorithm>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/container_action_mounts.hpp"
#include "ciorch/environment/containers.hpp"
#include "ciorch/environment/pod.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/trees.hpp"

#include "images.hpp"
#include "mounted_program.hpp"

namespace ciorch::environment {
namespace {

void check_step_name(const std::string& name) {
    if (!std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0; }))
        throw Error("'{}' is not the name of a step", printable(name));
}

Strings command_of(const protocol::ContainerStep& step, const expr::Value& image_config) {
    const bool has_own = !step.entrypoint.empty();
    Strings argv = has_own ? Strings{step.entrypoint} : json::decode<Strings>(image_config["Entrypoint"].json());
    append(argv,
           has_own || !step.arguments.empty() ? step.arguments : json::decode<Strings>(image_config["Cmd"].json()));
    if (argv.empty()) throw Error("the image has no entry point, and the step gives none");
    return argv;
}

}  // namespace

Path workflow_folder(const protocol::JobLayout& layout) {
    return layout.temp / "_github_workflow";
}

std::vector<std::pair<Path, Path>> container_action_mounts(const protocol::JobLayout& layout) {
    return {{layout.workspace, "/github/workspace"},
            {layout.temp / "_github_home", container_home},
            {workflow_folder(layout), "/github/workflow"},
            {layout.temp, "/github/runner_temp"}};
}

int JobContainers::run_step(const protocol::ContainerStep& step) const {
    if (Pod::own()) throw Error("a container action cannot run in a Kubernetes pod, which has no container engine");
    check_step_name(step.name);
    const SupervisorFolder own(layout_.job_folder);
    std::string image = step.image;
    if (image.empty()) {
        const ImageRecipe recipe{checked_path(layout_, step.dockerfile.parent_path()),
                                 checked_path(layout_, step.dockerfile)};
        image = build_image(engine_for(), recipe, settings_.folders);
    } else {
        pull_image(engine_for(), image, {}, settings_.folders, own.root);
    }
    const ContainerEngine engine = engine_for(image);
    const expr::Value config =
        value_or_throw(expr::parse_json(engine.run({"image", "inspect", "--format", "{{json .Config}}", image})));

    // The job's folder is at its own path too.
    const auto places = container_action_mounts(layout_);
    StepStart start{command_of(step, config), step.env, own.inbox()};
    start.env.merge(gpu_variables());
    for (auto& [name, value] : start.env) {
        for (const auto& [outside, inside] : places) {
            if (value == outside || value.starts_with(outside.native() + "/"))
                value.replace(0, outside.native().size(), inside);
        }
    }
    start.env["HOME"] = container_home;
    os::make_folders(own.inbox());
    const os::TemporaryFolder message(own.inbox(), "step-");
    os::open_to_all(message.path());
    os::write_file(message.path() / "start.json", json::write(start));
    os::open_to_all(message.path() / "start.json");

    std::vector<os::Mount> mounts{{os::Mount::Kind::writable, layout_.folder, checked_path(layout_, layout_.folder)},
                                  {os::Mount::Kind::readable, own.inbox()}};
    for (const auto& [outside, inside] : places)
        mounts.push_back({os::Mount::Kind::writable, inside, checked_path(layout_, outside)});
    const std::string name = fmt::format("{}-step{}", name_, step.name);
    Strings arguments{"run", "--name", name, "--workdir", places.front().second};
    if (allocation_.memory == 0) arguments.emplace_back("--rm");
    if (layout_.containers.is_object()) append(arguments, {"--network", name_});
    append(arguments, allocation_options(true, true));
    append(arguments, mounted_program_arguments(mounts, image, {"step", message.path() / "start.json"}));
    const os::ExitStatus status = os::run_attached(engine.command(arguments));
    if (allocation_.memory > 0) {
        if (engine.has_killed_for_memory(name)) os::create_file(own.memory_kill_mark());
        engine.ask({"rm", "--force", "--volumes", name});
    }
    return status.signal == 0 ? status.code : 128 + status.signal;
}

void JobContainers::stop_step(const std::string& name) const {
    check_step_name(name);
    engine_for().ask({"stop", "-t", "2", fmt::format("{}-step{}", name_, name)});
}

}  // namespace ciorch::environment
