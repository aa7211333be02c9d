#include "ciorch/agent/inside.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/builtin/services.hpp"
#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/tree_walk.hpp"

#include "action_process.hpp"
#include "calls.hpp"
#include "launcher_process.hpp"
#include "linux/base_commands.hpp"
#include "shell_start.hpp"
#include "worker.hpp"

namespace ciorch::agent {
namespace {

bool has_glibc() {
    return os::exists("/lib64/ld-linux-x86-64.so.2") || os::exists("/lib/ld-linux-aarch64.so.1") ||
           os::exists("/lib64/ld64.so.2");
}

int work_in_container(const Path& inbox) {
    os::LocalChannel connection(os::connect_to(worker_socket(inbox)));
    auto layout = json::read<protocol::JobLayout>(connection.expect().bytes);
    layout.variables.merge(os::environment_variables());
    layout.variables.emplace("PATH", os::default_path);
    if (has_glibc()) layout.loader.clear();
    protocol::JobChannel channel(std::move(connection).into_stream());
    const auto assignment = channel.await_assignment();
    if (!assignment) return 1;
    run_worker(*assignment, std::move(layout), channel);
    return 0;
}

[[noreturn]] void start_step(const Path& file) {
    auto start = json::read<environment::StepStart>(value_or_throw(os::read_file(file)));
    const auto storage = remote_storage(start.inbox);
    const builtin::Services services = builtin::start_services(*storage);
    os::write_all(os::standard_output, "::add-mask::" + services.token + "\n", "the log");
    for (const auto& [name, value] : services.variables) start.env[name] = value;
    start.env.merge(os::environment_variables());
    os::replace_process({start.argv, start.env});
}

}  // namespace

int run_inside(const Strings& arguments, const StorageResolver& resolve) {
    if (arguments == Strings{"launcher"} || arguments == Strings{"supervisor"}) {
        (arguments[0] == "launcher" ? run_launcher : run_supervisor)(resolve);
        return 0;
    }
    if (arguments == Strings{"action"}) return run_action(resolve);
    if (arguments.size() == 2 && arguments[0] == "job") return work_in_container(arguments[1]);
    if (arguments.size() == 2 && arguments[0] == "step") start_step(arguments[1]);
    if (arguments.size() == 2 && arguments[0] == "shell")
        return json::read<ShellStart>(value_or_throw(os::read_file(arguments[1]))).run(os::environment_variables());
    if (arguments.size() == 2 && arguments[0] == "tool") return provide_tool(arguments[1]);
    if (arguments.size() == 2 && arguments[0] == "package") return provide_package(arguments[1]);
    if (!arguments.empty() && arguments[0] == "sudo") return emulate_sudo({arguments.begin() + 1, arguments.end()});
    if (arguments == Strings{"variables"}) {
        for (const auto& [name, value] : os::environment_variables())
            os::write_all(os::standard_output, fmt::format("{}={}{}", name, value, '\0'), "the variables");
        return 0;
    }
    if (arguments.size() == 2 && arguments[0] == "interrupt") {
        os::signal_from_helper(static_cast<os::Pid>(value_or_throw(parse_count(arguments[1]))), os::Signal::interrupt);
        return 0;
    }
    if (arguments == Strings{"share"}) {
        os::share_with_owner(environment::cleanup_folder);
        return 0;
    }
    if (arguments != Strings{"empty"}) throw Error("'ciorch inside' is for ciorch's own use");
    for (const Path& entry : os::list_folder(environment::cleanup_folder)) os::remove_tree(entry);
    return 0;
}

}  // namespace ciorch::agent
