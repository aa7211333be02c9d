#include "ciorch/environment/container_action_mounts.hpp"

#include "step_run.hpp"

namespace ciorch::runner {

protocol::ContainerStep StepRun::describe_container(const expr::Object& inputs) const {
    const LoadedAction& action = *task_.action;
    const workflow::Action& definition = action.definition;
    const expr::Value given = inputs;
    const std::string stem = context_.job.new_stem();
    protocol::ContainerStep step{.name = stem.substr(stem.rfind('_') + 1), .env = process_variables(true)};
    if (definition.image.starts_with("docker://")) {
        step.image = definition.image.substr(definition.image.find("://") + 3);
    } else if (fold_case(Path(definition.image).filename().native()).contains("DOCKERFILE")) {
        step.dockerfile = action.folder / definition.image;
    } else {
        throw Error("the image of '{}' is '{}', which is neither docker://IMAGE nor a Dockerfile", task_.step->uses,
                    definition.image);
    }
    step.entrypoint =
        *std::array{&definition.pre, &definition.main, &definition.post}.at(static_cast<std::size_t>(phase_));
    if (step.entrypoint.empty()) step.entrypoint = given["entrypoint"].string();

    expr::Scope scope = scope_;
    scope.contexts.set("inputs", given);
    const expr::Value arguments = definition.arguments.evaluate(scope);
    for (const expr::Value& argument : arguments.items()) step.arguments.push_back(argument.to_string());
    if (!definition.arguments.is_set()) step.arguments = split_words(given["args"].string());
    add_action_variables(inputs, step.env);
    for (auto& [name, value] : definition.env.pairs(scope)) step.env.emplace(name, value);
    return step;
}

void StepRun::run_container(const expr::Object& inputs) {
    Job& job = context_.job;
    protocol::ContainerStep step = describe_container(inputs);
    const auto mounts = environment::container_action_mounts(job.layout);
    for (const auto& [folder, path_inside] : mounts) os::make_folders(folder);
    job.matchers.paths().set_mounts(mounts);
    const Path event = environment::workflow_folder(job.layout) / "event.json";
    os::remove_tree(event);
    os::write_file(event, job.assignment.event);
    step.env["GITHUB_EVENT_PATH"] = event;
    files_.create(context_.actions.subjects);
    const auto commands = make_commands(step.env);
    const auto work = [&] {
        if (const int code = job.host_services.run_container(step); code != 0) throw Error("exit code {}", code);
    };
    const os::ExitStatus status = job.run_in_subprocess(Job::starter(work), commands, stop_token_);
    if (stop_token_.reason() != Stop::none) {
        StopToken unstoppable;
        job.run_in_subprocess(Job::starter([&] { job.host_services.stop_container(step.name); }), make_commands({}),
                              unstoppable);
    }
    files_.collect(commands->effects(), context_.actions.subjects, *context_.log);
    apply_effects(commands->effects(), status);
}

}  // namespace ciorch::runner
