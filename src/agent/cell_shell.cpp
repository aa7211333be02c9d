#include "ciorch/agent/cell_shell.hpp"

#include <thread>

#include <unistd.h>

#include "ciorch/environment/sandbox.hpp"
#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/foreground.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/os/trees.hpp"

#include "errands.hpp"
#include "failure.hpp"
#include "shell_start.hpp"

namespace ciorch::agent {
namespace {

using protocol::Isolation;

constexpr Duration gpu_poll{100};

class CellShell {
public:
    CellShell(const environment::FailedCell& cell, const Failure& failure, const ShellRequest& request)
        : cell_(cell), failure_(failure), request_(request) {}

    int run() {
        complete_variables();
        if (failure_.gpus) share_.gpus = claims_.take_gpus(*failure_.gpus, failure_.gpus->size(), [](int) {});
        const os::Foreground foreground;
        const os::Reaper reaper;
        const os::Fd claim = cell_.lend_files(failure_.folder);
        try {
            const int code = enter(foreground);
            put_away();
            return code;
        } catch (const std::exception&) {
            put_away();
            throw;
        }
    }

private:
    protocol::EnvironmentOptions options() const {
        protocol::EnvironmentOptions options = failure_.options;
        options.isolation = failure_.isolation == Isolation::sandbox ? "sandbox" : "host";
        return options;
    }

    void wait_for(const std::string& what) {
        if (!std::exchange(has_waited_, true)) request_.tell("Waiting for " + what);
        std::this_thread::sleep_for(gpu_poll);
    }

    void complete_variables() {
        StringMap& variables = start_.scene.variables;
        Strings unset;
        for (const auto& name : failure_.scene.withheld) {
            if (request_.known.contains(name)) {
                variables[name] = value_of(request_.known, name);
            } else if (!request_.given.contains(name)) {
                unset.push_back(name);
            }
        }
        if (const std::string terminal = os::environment_variable("TERM"); !terminal.empty())
            variables.emplace("TERM", terminal);
        for (const auto& [name, value] : request_.given) variables[name] = value;

        if (request_.command.empty() && !failure_.scene.step.empty())
            request_.tell(fmt::format("The variables and the folder are those of the step '{}'.", failure_.scene.step));
        if (!unset.empty())
            request_.tell(fmt::format("The values of {} were not stored; --env gives them.", join(unset, ", ")));
        for (const auto& remark : failure_.remarks) request_.tell(remark);
    }

    int enter(const os::Foreground& foreground) const {
        switch (failure_.isolation) {
            case Isolation::sandbox: return enter_sandbox(foreground);
            case Isolation::container: return enter_container(foreground);
            case Isolation::host: break;
        }
        return start_.run(settings_.variables);
    }

    int enter_sandbox(const os::Foreground& foreground) const {
        os::SandboxPlan plan = plan_job_sandbox(settings_, own_.sandbox(), share_.gpus);
        plan.mounts.insert(plan.mounts.end(), failure_.mounts.begin(), failure_.mounts.end());
        const auto mounted = os::make_socket_pair();
        const os::Sandbox sandbox(plan, {mounted.second.get()}, [&] {
            if (os::receive_descriptor(mounted.second.get())) _exit(start_.run(settings_.variables));
        });
        if (const Path checkout = kept_checkout(own_); os::exists(checkout))
            sandbox.mount_beneath(checkout, failure_.folder);
        const auto guards = environment::JobConda::show_again(own_, settings_.folders, sandbox);
        os::send_descriptor(mounted.first.get(), 0, -1);
        return foreground.wait(sandbox.pid());
    }

    int enter_container(const os::Foreground& foreground) const {
        std::vector<os::Mount> mounts = failure_.mounts;
        std::erase_if(mounts, [&](const os::Mount& mount) {
            const Path& source = mount.source.empty() ? mount.path : mount.source;
            // The job may have put a link in its folder, which the engine would follow.
            return !os::exists(source) ||
                   (os::is_within(source, failure_.folder) &&
                    !os::is_within(std::filesystem::canonical(source), std::filesystem::canonical(failure_.folder)));
        });
        os::open_to_all(failure_.folder);
        const os::TemporaryFolder message(own_.inbox(), "shell-");
        const Path file = message.path() / "start.json";
        os::write_file(file, expr::to_json(expr::encode(start_)));
        for (const Path& each : {message.path(), file}) os::open_to_all(each);

        const protocol::Site site{.folder = failure_.folder};
        const bool has_terminal = os::terminal_size(STDIN_FILENO) && os::terminal_size(STDOUT_FILENO);
        const environment::JobContainers containers(settings_, site, share_);
        return foreground.run(containers.prepare_shell(failure_.container, mounts, file, has_terminal));
    }

    /// What this fails to do, remove_stale_work() does later.
    void put_away() const {
        try {
            os::Reaper::kill_descendants();
            if (!environment::stop_containers(failure_.folder, settings_.folders))
                throw Error("the containers' engine does not answer");
            cell_.take_files(failure_.folder);
            cell_.seal(failure_.image_size);
            os::remove_tree(failure_.folder);
        } catch (const std::exception& error) {
            request_.tell(fmt::format("The cell is no longer kept: {}", error.what()));
        }
    }

    const environment::FailedCell& cell_;
    const Failure& failure_;
    const ShellRequest& request_;
    environment::HostSettings settings_ = request_.prepare_host(options());
    environment::KeeperFolder own_{failure_.folder};
    ShellStart start_{failure_.scene, failure_.workspace, request_.command};
    environment::Share share_;
    environment::Claims claims_{settings_.locks, [this](const std::string& what) { wait_for(what); }};
    bool has_waited_ = false;
};

}  // namespace

int open_shell(const environment::FailedCell& cell, const ShellRequest& request) {
    const auto failure =
        expr::decode<Failure>(value_or_throw(expr::parse_json(value_or_throw(os::read_file(cell.description())))));
    if (!failure.refusal.empty()) throw Error("the cell's workspace was not kept: {}", failure.refusal);
    return CellShell(cell, failure, request).run();
}

}  // namespace ciorch::agent
