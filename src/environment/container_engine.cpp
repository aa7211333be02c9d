#include "ciorch/environment/container_engine.hpp"

#include "ciorch/os/platform.hpp"

namespace ciorch::environment {
namespace {

/// Distributions have a `docker` that is a link to Podman or a short script that runs it. It must be driven as Podman.
bool stands_for_podman(const Path& program) {
    const std::string start = os::read_file(program, 1024).value_or("");
    return os::canonical(program).filename() == "podman" || (start.starts_with("#!") && has_word(start, "podman"));
}

}  // namespace

Result<ContainerEngine> ContainerEngine::find(const std::string& choice) {
    const StringMap all = os::environment_variables();
    for (const auto& name : choice.empty() ? Strings{"docker", "podman", "apptainer"} : Strings{choice}) {
        auto program = os::find_program(name, value_of(all, "PATH"));
        if (!program) continue;
        if (name == "docker" && stands_for_podman(*program))
            program = os::find_program("podman", value_of(all, "PATH")).value_or(*program);
        ContainerEngine engine{os::absolute(*program)};
        for (const char* variable : {"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "CONTAINER_HOST"}) {
            if (all.contains(variable)) engine.variables[variable] = value_of(all, variable);
        }
        return engine;
    }
    return failed("there is no {} on the PATH; install Docker or Podman, on Debian with 'apt install docker.io'",
                  choice.empty() ? "docker, podman or apptainer" : choice);
}

os::Command ContainerEngine::command(const Strings& arguments) const {
    os::Command whole{{program}, variables};
    append(whole.argv, arguments);
    whole.env.merge(os::environment_variables());
    return whole;
}

std::string ContainerEngine::run(const Strings& arguments) const {
    return output_of(arguments, os::capture(command(arguments)));
}

std::string ContainerEngine::output_of(const Strings& arguments, const os::Captured& done) const {
    if (done.status.ok()) return std::string(trim(done.output));
    throw Error("{} {} failed: {}", program.filename().string(), arguments.at(0),
                trim(done.errors).empty() ? done.status.describe() : join(nonblank_lines(done.errors), " "));
}

std::optional<std::string> ContainerEngine::ask(const Strings& arguments) const {
    const os::Captured done = os::capture(command(arguments), {}, std::chrono::minutes(1));
    return done.status.ok() ? std::optional(std::string(trim(done.output))) : std::nullopt;
}

bool ContainerEngine::has_killed_for_memory(const std::string& container) const {
    return ask({"inspect", "--format", "{{.State.OOMKilled}}", container}) == "true";
}

void ContainerEngine::show(const Strings& arguments, std::string_view what) const {
    if (const os::ExitStatus status = os::run_attached(command(arguments)); !status.ok())
        throw Error("cannot {}: {} ended with {}", what, program.filename().string(), status.describe());
}

}  // namespace ciorch::environment
