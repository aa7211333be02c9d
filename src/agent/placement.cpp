#include "placement.hpp"

#include <array>

#include "ciorch/environment/sandbox.hpp"
#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/git/snapshot.hpp"
#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/topology.hpp"
#include "ciorch/os/trees.hpp"

#include "relay.hpp"
#include "worker.hpp"

namespace ciorch::agent {
namespace {

using environment::KeeperFolder;
using MountKind = os::Mount::Kind;

/// What both a sandbox and a container have of ciorch's state.
std::vector<os::Mount> prepare_own_mounts(const Placement& placement, MountKind conda_access) {
    const protocol::Site& site = placement.means.site;
    const KeeperFolder own(site.folder);
    for (const Path& folder : {own.root, own.inbox(), own.conda_views(), site.conda_downloads})
        os::make_folders(folder);
    std::vector<os::Mount> mounts{{MountKind::writable, site.folder},
                                  {MountKind::readable, own.inbox()},
                                  {conda_access, placement.errands.conda.prefixes(), own.conda_views()},
                                  {MountKind::readable, site.conda_downloads}};
    if (const Path source = placement.means.supplies.source(); !source.empty()) {
        const git::Snapshot snapshot = git::Snapshot::open(source);
        for (Path& folder : snapshot.all_folders()) mounts.push_back({MountKind::readable, std::move(folder)});
        // A remote that is a folder of this machine is to be reached like any other.
        for (const std::string& url :
             {snapshot.remote_url, placement.means.assignment.contexts["github"]["server_url"].string()}) {
            const Path folder = Path(replace_all(url, "file://", "")).lexically_normal();
            if (folder.is_absolute() && folder != "/" && os::is_folder(folder))
                mounts.push_back({MountKind::readable, folder});
        }
    }
    return mounts;
}

os::SandboxPlan plan_sandbox(const Placement& placement, const std::vector<os::Mount>& mounts) {
    os::SandboxPlan plan =
        plan_job_sandbox(placement.settings, KeeperFolder(placement.means.site.folder).sandbox(), placement.share.gpus);
    plan.mounts.insert(plan.mounts.end(), mounts.begin(), mounts.end());
    return plan;
}

/// The connection of the container's worker; none when the agent is gone.
os::Fd await_worker(const Placement& placement, int listener, os::Pid engine, int complaints) {
    std::string complaint;
    while (true) {
        const auto ready = os::wait_readable(std::array{listener, complaints, placement.agent.fd()}, std::nullopt);
        if (ready[0]) return os::accept_from(listener);
        if (ready[2] && !placement.agent.receive()) return {};
        if (!ready[1]) continue;
        std::array<char, 4096> piece{};
        const std::size_t count = os::read_some(complaints, piece).value_or(0);
        complaint.append(piece.data(), count);
        if (count > 0) continue;
        const os::ExitStatus status = os::wait_for(engine);
        throw Error("the container does not start: {}",
                    trim(complaint).empty() ? status.describe() : join(nonblank_lines(complaint), " "));
    }
}

}  // namespace

std::vector<os::Mount> prepare_sandbox_mounts(const Placement& placement) {
    const Path& tool_cache = placement.means.site.tool_cache;
    std::vector<os::Mount> mounts = prepare_own_mounts(placement, MountKind::readable);
    for (os::Mount& mount : mounts) mount.path = std::filesystem::weakly_canonical(mount.path);
    if (!contains(placement.settings.options.writable, tool_cache.native()))
        mounts.push_back(
            {os::list_names(tool_cache).empty() ? MountKind::scratch : MountKind::copy_on_write, tool_cache});
    return mounts;
}

protocol::JobResult run_in_child(const Placement& placement, const std::vector<os::Mount>& mounts,
                                 const os::MemoryGroup* memory) {
    const runner::Means& means = placement.means;
    const Path inbox = KeeperFolder(means.site.folder).inbox();
    auto ends = os::make_socket_pair();
    const auto work = [&] {
        if (memory != nullptr && !os::receive_descriptor(ends.second.get())) return;
        if (const auto& [cpus, node] = placement.share.pinning; !cpus.empty()) os::pin(cpus, node);
        protocol::Channel channel(std::move(ends.second));
        work_apart(means.assignment, means.site, means.files, channel);
    };
    const bool uses_sandbox = means.site.isolation == protocol::Isolation::sandbox;
    const auto plan = uses_sandbox ? plan_sandbox(placement, mounts) : os::SandboxPlan();
    if (!uses_sandbox) os::make_folders(inbox);
    Relay relay(placement.agent, inbox, means.supplies, placement.errands);
    std::optional<os::Sandbox> sandbox;
    const os::Pid worker = uses_sandbox ? sandbox.emplace(plan, std::vector{ends.second.get()}, work).pid()
                                        : os::fork_process({ends.second.get()}, work);
    ends.second.close();
    if (memory != nullptr) {
        memory->add(worker);
        os::send_descriptor(ends.first.get(), 0, -1);
    }
    placement.errands.serve_apart(sandbox ? &*sandbox : nullptr, placement.shelf);
    protocol::Channel channel(std::move(ends.first));
    protocol::JobResult result = relay.run(channel);
    os::Reaper::kill_child(worker);
    os::Reaper::kill_descendants();
    return result;
}

std::vector<os::Mount> prepare_container_mounts(const Placement& placement) {
    const protocol::Site& site = placement.means.site;
    std::vector<os::Mount> mounts = prepare_own_mounts(placement, MountKind::writable);
    const Path home = site.temp / "_github_home";
    mounts.push_back({MountKind::writable, environment::container_home, home});
    os::make_folders(home);
    os::make_folders(site.tool_cache);
    // The container's user is seldom the one who owns these.
    os::write_file(home / ".gitconfig", "[safe]\n\tdirectory = *\n");
    for (const Path& path : {site.folder, site.workspace, site.temp, site.tool_cache, home,
                             KeeperFolder(site.folder).inbox(), KeeperFolder(site.folder).conda_views()})
        os::open_to_all(path);
    return mounts;
}

protocol::JobResult run_in_container(const Placement& placement) {
    const runner::Means& means = placement.means;
    const Path inbox = KeeperFolder(means.site.folder).inbox();
    Relay relay(placement.agent, inbox, means.supplies, placement.errands);
    const os::Fd listener = os::listen_at(worker_socket(inbox));
    os::Pipe complaints = os::make_pipe();
    const os::Pid engine =
        os::spawn(placement.errands.containers.attach(), {complaints.write.get(), complaints.write.get()});
    complaints.write.close();
    os::Fd connection = await_worker(placement, listener.get(), engine, complaints.read.get());
    if (!connection) return {Conclusion::cancelled};
    os::send_parcel(connection.get(), expr::to_json(expr::encode(means.site)));
    protocol::Channel channel(std::move(connection));
    channel.send(means.assignment);
    placement.errands.serve_apart(nullptr, placement.shelf);
    protocol::JobResult result = relay.run(channel);
    os::Reaper::kill_descendants();
    return result;
}

}  // namespace ciorch::agent
