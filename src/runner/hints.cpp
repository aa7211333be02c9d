#include "hints.hpp"

#include "ciorch/os/sandbox.hpp"

namespace ciorch::runner {

std::string_view sandbox_hint(const protocol::Site& site, std::string_view script, std::string_view output) {
    if (site.isolation != protocol::Isolation::sandbox) return {};
    if (!os::is_real_root() && output.contains("sudo: ")) {
        return "sudo cannot work in the sandbox of an ordinary user. Leave the step out with --skip-step, give the job "
               "a 'container', run ciorch as root, or let the job change this machine with --isolation host";
    }
    if (has_word(script, "sudo") &&
        (output.contains("not permitted") || output.contains("superuser") || output.contains("swapon: "))) {
        return "in the sandbox sudo can change files, but not the kernel's swap, mounts or settings. Leave the step "
               "out "
               "with --skip-step, or let the job change this machine with --isolation host";
    }
    if (output.contains("docker.sock") || output.contains("Cannot connect to the Docker daemon"))
        return "the sandbox hides the engine's socket. Use 'container' or 'services', or grant it with --allow-write "
               "/var/run/docker.sock";
    if (output.contains("Read-only file system"))
        return "the sandbox lets a job read this machine; grant a folder with --allow-write";
    return {};
}

}  // namespace ciorch::runner
