#include "ciorch/agent/inside.hpp"

#include <unistd.h>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/builtin/services.hpp"
#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/os/tree_walk.hpp"

#include "base_commands.hpp"
#include "calls.hpp"
#include "shell_start.hpp"
#include "worker.hpp"

namespace ciorch::agent {
namespace {

template <class T>
T decode_json(std::string_view text) {
    return json::read<T>(text);
}

bool has_glibc() {
    return os::exists("/lib64/ld-linux-x86-64.so.2") || os::exists("/lib/ld-linux-aarch64.so.1") ||
           os::exists("/lib64/ld64.so.2");
}

int work_in_container(const Path& inbox) {
    os::Fd socket = os::connect_to(worker_socket(inbox));
    auto site = decode_json<protocol::Site>(os::receive_parcel(socket.get()).bytes);
    site.variables.merge(os::environment_variables());
    site.variables.emplace("PATH", os::default_path);
    if (has_glibc()) site.loader.clear();
    protocol::Channel channel(std::move(socket));
    const auto assignment = channel.await_assignment();
    if (!assignment) return 1;
    work_apart(*assignment, std::move(site), channel);
    return 0;
}

[[noreturn]] void start_step(const Path& file) {
    auto start = decode_json<environment::StepStart>(value_or_throw(os::read_file(file)));
    const auto supplies = remote_supplies(start.inbox);
    const builtin::Services services = builtin::start_services(*supplies);
    os::write_all(STDOUT_FILENO, "::add-mask::" + services.token + "\n", "the log");
    for (const auto& [name, value] : services.variables) start.env[name] = value;
    start.env.merge(os::environment_variables());
    os::become({start.argv, start.env});
}

}  // namespace

int run_inside(const Strings& arguments) {
    if (arguments.size() == 2 && arguments[0] == "job") return work_in_container(arguments[1]);
    if (arguments.size() == 2 && arguments[0] == "step") start_step(arguments[1]);
    if (arguments.size() == 2 && arguments[0] == "shell")
        return decode_json<ShellStart>(value_or_throw(os::read_file(arguments[1]))).run(os::environment_variables());
    if (arguments.size() == 2 && arguments[0] == "tool") return provide_tool(arguments[1]);
    if (arguments.size() == 2 && arguments[0] == "package") return provide_package(arguments[1]);
    if (!arguments.empty() && arguments[0] == "sudo") return pretend_sudo({arguments.begin() + 1, arguments.end()});
    if (arguments == Strings{"share"}) {
        os::share_with_owner(environment::remains_folder);
        return 0;
    }
    if (arguments != Strings{"empty"}) throw Error("'ciorch inside' is for ciorch's own use in containers and bases");
    for (const Path& entry : os::list_folder(environment::remains_folder)) os::remove_tree(entry);
    return 0;
}

}  // namespace ciorch::agent
