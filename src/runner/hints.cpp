#include "hints.hpp"

#include "ciorch/os/disk.hpp"
#include "ciorch/os/linux/sandbox.hpp"

namespace ciorch::runner {
namespace {

std::string engine_hint(const protocol::JobLayout& layout, const StringMap& variables) {
    const std::string steps = value_of(variables, "DOCKER_HOST");
    const std::string host = steps.empty() ? layout.docker_host : steps;
    Strings options;
    if (host.empty() || host.starts_with("unix://"))
        options.push_back("--allow-write " +
                          (host.empty() ? "/var/run/docker.sock" : replace_all(host, "unix://", "")));
    if (host != steps) options.push_back("--env DOCKER_HOST=" + host);
    if (options.empty()) return {};
    return "the sandbox hides the engine. Use 'container' or 'services', or grant it with " + join(options, " ");
}

}  // namespace

std::string failure_hint(const protocol::JobLayout& layout, const StringMap& variables, std::string_view script,
                         std::string_view output) {
    // Many programs do not name this cause: dash says "I/O error".
    if (os::disk_problem(layout.folder) == os::full_disk) return "the job's disk is full";
    if (!layout.has_sandbox()) return {};
    if (layout.isolation == protocol::Isolation::sandbox && !os::is_real_root() && output.contains("sudo: ")) {
        return "sudo cannot work in the sandbox of an ordinary user. Leave the step out with --skip-step, give the job "
               "a base with 'runs-on: ubuntu-latest' or a 'container', run ciorch as root, or let the job change this "
               "machine with --isolation host";
    }
    if (has_word(script, "sudo") &&
        (output.contains("not permitted") || output.contains("superuser") || output.contains("swapon: "))) {
        return "in the sandbox sudo can change files, but not the kernel's swap, mounts or settings. Leave the step "
               "out with --skip-step, or let the job change this machine with --isolation host";
    }
    if (output.contains("docker.sock") || output.contains("Cannot connect to the Docker daemon"))
        return engine_hint(layout, variables);
    if (output.contains("Device or resource busy"))
        return "the folders directly in the sandbox's / and $HOME, and what it hides, can be written to but not "
               "removed or replaced";
    if (output.contains("fork: retry") || output.contains("Cannot fork"))
        return "the job may have met its limit on processes, which --max-processes sets";
    if (output.contains("System has not been booted with systemd"))
        return "the sandbox has no systemd; start a service with 'sudo service NAME start'";
    if (output.contains("Read-only file system"))
        return "the sandbox lets a job read this machine; grant a folder with --allow-write";
    return {};
}

}  // namespace ciorch::runner
