#include <algorithm>
#include <thread>

#include "ciorch/environment/container_keys.hpp"
#include "ciorch/environment/pod.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/protocol/console.hpp"

#include "container_creation.hpp"

namespace ciorch::environment {
namespace {

constexpr Duration health_poll{250};

void print_log(const ContainerEngine& engine, const std::string& name, const std::string& id) {
    const os::Captured log = os::capture(engine.command({"logs", "--tail=50", id}));
    for (const auto& line : nonblank_lines(log.output + log.errors)) protocol::info(fmt::format("{} | {}", name, line));
}

/// An engine's file of variables takes short single lines of text.
bool fits_in_file(const std::string& value) {
    constexpr std::size_t longest = 60'000;
    return value.size() < longest && value.find_first_of("\r\n") == std::string::npos;
}

bool would_steer_engine(const std::string& name) {
    const std::string folded = fold_case(name);
    const Strings prefixes{"DOCKER", "PODMAN", "CONTAINER", "REGISTRY_AUTH", "LD_",
                           "GLIBC",  "GCONV",  "XDG_",      "SSH_",          "BASH_"};
    return contains({"PATH", "HOME", "ENV", "TMPDIR"}, folded) || folded.ends_with("_PROXY") ||
           std::ranges::any_of(prefixes, [&](const auto& prefix) { return folded.starts_with(prefix); });
}

}  // namespace

std::string JobContainers::start_service(const std::string& name, const expr::Value& service,
                                         bool has_fixed_ports) const {
    const std::string image = obtain_image(service, {});
    ContainerEngine engine = engine_for();
    const os::TemporaryFolder scratch(SupervisorFolder(layout_.job_folder).root, "service-");
    Strings arguments{"create", "--name", fmt::format("{}-{}", name_, name), "--env-file", scratch.path() / "env"};
    std::string file = "GITHUB_ACTIONS=true\nCI=true\n";
    for (const auto& [variable, value] : service["env"].members()) {
        const bool is_plain = fits_in_file(value.to_string());
        if (variable.find_first_of("= \t\r\n*") != std::string::npos || (!is_plain && would_steer_engine(variable)))
            throw Error("the service '{}' cannot be given the variable '{}'", name, printable(variable));
        if (is_plain) {
            file += fmt::format("{}={}\n", variable, value.to_string());
        } else {
            engine.variables[variable] = value.to_string();
            arguments.push_back("--env=" + variable);
        }
    }
    os::write_file(scratch.path() / "env", file);
    append(arguments, options_of(service, false));
    if (contains(arguments, name_)) append(arguments, {"--network-alias", name});
    for (const expr::Value& port : service["ports"].items())
        append(arguments,
               {"--publish", has_fixed_ports ? port.to_string() : PublishedPort(port.to_string()).on_any_port()});
    if (service["entrypoint"].truthy()) append(arguments, {"--entrypoint", service["entrypoint"].to_string()});
    arguments.push_back(image);
    append(arguments, split_words(service["command"].to_string(), "\"'"));
    protocol::info(fmt::format("Starting the service {} from {}", name, image));
    std::string id = create_container(engine, arguments);
    engine_for().run({"start", id});
    return id;
}

expr::Object await_service(const ContainerEngine& engine, const std::string& name, const std::string& id) {
    while (true) {
        const expr::Value all = value_or_throw(expr::parse_json(engine.run({"inspect", id})));
        const expr::Value& about = all.items().at(0);
        const expr::Value& state = about["State"];
        const std::string& health = state["Health"]["Status"].string();
        if (health == "unhealthy" || (!state["Running"].truthy() && (!health.empty() || state["ExitCode"].truthy()))) {
            print_log(engine, name, id);
            const expr::Array& checks = state["Health"]["Log"].items();
            if (!state["Running"].truthy())
                throw Error("the service '{}' ended with exit code {}", name, state["ExitCode"].to_string());
            throw Error("the service '{}' is unhealthy: {}", name,
                        checks.empty() ? "" : trim(checks.back()["Output"].string()));
        }
        if (health != "starting") {
            expr::Object ports;
            for (const auto& [port, bindings] : about["NetworkSettings"]["Ports"].members()) {
                if (!bindings.items().empty())
                    ports.set(split(port, '/').front(), bindings.items().front()["HostPort"]);
            }
            return ports;
        }
        // Podman leaves the checks to systemd, which may not be there.
        if (engine.is_podman()) engine.ask({"healthcheck", "run", id});
        const Duration interval(
            static_cast<Duration::rep>(about["Config"]["Healthcheck"]["Interval"].to_number() / 1e6));
        std::this_thread::sleep_for(engine.is_podman() ? std::max(interval, health_poll) : health_poll);
    }
}

void JobContainers::print_service_logs() const {
    if (Pod::own()) {
        protocol::info("The logs of a pod's services are with its cluster.");
        return;
    }
    for (const auto& [name, service] : layout_.containers["services"].members())
        print_log(engine_for(), name, service["id"].string());
}

}  // namespace ciorch::environment
