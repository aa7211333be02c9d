#include "container_creation.hpp"

#include <thread>

#include "ciorch/protocol/console.hpp"

namespace ciorch::environment {

void check_engine(const ContainerEngine& engine) {
    if (engine.is_apptainer())
        throw Error("services and container actions need Docker or Podman, and this machine has Apptainer");
    const os::Captured done = os::capture(engine.command({"version"}));
    if (!done.status.ok())
        throw Error("the job needs containers, and their engine does not answer (see 'ciorch doctor'): {}",
                    trim(done.errors));
    if (!engine.is_podman()) return;
    // An older one has another name for a service's health, and cannot be told to remove a container at once.
    constexpr std::uint64_t oldest_podman = 4;
    for (const auto& line : nonblank_lines(done.output)) {
        if (!line.starts_with("Version:")) continue;
        const std::string version(trim(line.substr(line.find(':') + 1)));
        if (parse_count(split(version, '.').front()).value_or(oldest_podman) < oldest_podman)
            throw Error("the job needs containers, and so Podman {} or later, not {}", oldest_podman, version);
    }
}

void check_takes_gpus(const ContainerEngine& engine) {
    if (engine.ask({"version"}).value_or("").contains("Podman Engine"))
        throw Error(
            "the job needs a GPU, and {} talks to Podman, which ignores Docker's --gpus; choose '--engine podman'",
            engine.program.filename().string());
}

void create_network(const ContainerEngine& engine, const std::string& name) {
    for (bool has_waited = false;; has_waited = true) {
        try {
            engine.run({"network", "create", name});
            return;
        } catch (const Error& error) {
            // Docker has about 30 networks to give, and a large machine runs more jobs than that.
            if (!std::string_view(error.what()).contains("address pool")) throw;
        }
        if (!has_waited)
            protocol::info("Waiting for Docker to have a network free; 'default-address-pools' gives it more");
        std::this_thread::sleep_for(std::chrono::seconds(1));
    }
}

std::string create_container(const ContainerEngine& engine, const Strings& arguments) {
    const os::Captured done = os::capture(engine.command(arguments));
    std::string id = engine.output_of(arguments, done);
    // Where it cannot hold a limit, as with no cgroup of its own, an engine only says so here.
    for (const auto& line : nonblank_lines(done.errors)) {
        if (line.starts_with("WARNING") || line.contains("limit"))
            protocol::warn(fmt::format("{} says: {}", engine.program.filename().string(), line));
    }
    return id;
}

}  // namespace ciorch::environment
