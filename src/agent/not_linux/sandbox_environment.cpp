// Jobs in sandboxes and bases, on a system that has none.

#include "../environments/kinds.hpp"
#include "../linux/base_commands.hpp"

namespace ciorch::agent {
namespace {

[[noreturn]] void refuse() {
    throw Error("sandboxes and bases need Linux");
}

}  // namespace

std::unique_ptr<JobEnvironment> make_sandbox_environment(const JobContext&) {
    refuse();
}

int enter_sandbox(const ShellContext&) {
    refuse();
}

void mount_again(const os::Sandbox&, const protocol::JobLayout&, const std::vector<environment::JobConda::View>&) {
    refuse();
}

os::Pid spawn_within_allocation(const JobContext&, const os::Command&, os::Outputs, std::function<bool()>&) {
    refuse();
}

int provide_tool(const std::string&) {
    refuse();
}

int provide_package(const std::string&) {
    refuse();
}

int emulate_sudo(const Strings&) {
    refuse();
}

}  // namespace ciorch::agent
