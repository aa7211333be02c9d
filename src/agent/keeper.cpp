#include "keeper.hpp"

#include <algorithm>

#include "ciorch/environment/failed_cells.hpp"
#include "ciorch/environment/gpus.hpp"
#include "ciorch/environment/pod.hpp"
#include "ciorch/os/topology.hpp"
#include "ciorch/runner/masker.hpp"
#include "ciorch/runner/preamble.hpp"

#include "failure_keeping.hpp"
#include "worker.hpp"

namespace ciorch::agent {
namespace {

using protocol::Isolation;

environment::HostRequest host_request(const protocol::Assignment& assignment, std::size_t slot) {
    const expr::Value& github = assignment.contexts["github"];
    const std::string& repository = github["repository"].string();
    return {join({repository, github["workflow"].string(), assignment.cell}, "\n"), repository, slot};
}

/// A job as its keeper sees it, phase by phase.
class KeptJob {
public:
    KeptJob(const Post& post, const protocol::Assignment& assignment, protocol::Channel& channel)
        : post_(post),
          assignment_(assignment),
          channel_(channel),
          host_(post.settings, host_request(assignment, post.slot)),
          site_(host_.site()),
          supplies_(post.supplies(assignment)),
          errands_(post.settings, assignment, site_, share_, *supplies_),
          claims_(post.settings.locks, [this](const std::string& what) { wait_for(what); }) {}

    void keep() {
        protocol::JobResult result;
        try {
            result = run();
            if (pod_ && os::MemoryGroup::container_has_killed()) report_memory_kill(result);
        } catch (const std::exception& error) {
            result = preamble_ && preamble_->is_cancelled() ? protocol::JobResult{Conclusion::cancelled}
                                                            : failure(error.what());
            os::Reaper::kill_descendants();
        }
        result.environments = errands_.conda.finish();
        if (post_.space_for_failures > 0) keep_if_failed(result);
        if (!remove_containers(site_.folder, post_.settings.folders))
            warn("the job's containers are not removed, since the engine does not answer; the next run tries again");
        claims_.release();
        channel_.send(result);
        channel_.flush();
    }

private:
    protocol::JobResult run() {
        const workflow::JobBody& body = *assignment_.body;
        const bool may_have_containers =
            body.container.is_set() || body.services.is_set() || !assignment_.image.empty();
        if (may_have_containers) needs_ = preamble().evaluate_containers();
        if (pod_) settle_in_pod(std::exchange(needs_, {}));
        take_share(needs_);
        furnish_site(needs_);
        if (!needs_.empty()) set_up_containers(needs_);
        if (preamble_ && preamble_->is_cancelled()) return {Conclusion::cancelled};
        preamble_.reset();
        has_begun_ = true;

        if (site_.isolation == Isolation::container) {
            protocol::JobResult result = run_in_container(placement_);
            if (share_.memory > 0 && errands_.containers.ran_out_of_memory()) report_memory_kill(result);
            return result;
        }
        const auto memory = limit_memory();
        if (site_.isolation == Isolation::host && share_.memory == 0) {
            if (!share_.pinning.cpus.empty()) os::pin(share_.pinning.cpus, share_.pinning.node);
            return run_job(means_, channel_);
        }
        if (site_.isolation == Isolation::sandbox) mounts_ = prepare_sandbox_mounts(placement_);
        protocol::JobResult result = run_in_child(placement_, mounts_, memory.get());
        if ((memory && memory->has_killed()) || (share_.memory > 0 && errands_.containers.ran_out_of_memory()))
            report_memory_kill(result);
        return result;
    }

    void keep_if_failed(const protocol::JobResult& result) {
        // A timeout arrives as a cancel, from a clock that started a little before this one.
        constexpr Timestamp head_start = 1000;
        const bool has_timed_out = result.conclusion == Conclusion::cancelled && assignment_.timeout > 0 &&
                                   timestamp_now() - started_at_ + head_start >= assignment_.timeout;
        if (!has_begun_ || (result.conclusion != Conclusion::failure && !has_timed_out)) {
            if (assignment_.attempt > 1)  // what an earlier one has left
                environment::FailedCell::drop(post_.settings.folders, assignment_.run, assignment_.cell);
        } else if (const auto kept = keep_failure({placement_, needs_, mounts_, started_at_}, post_.space_for_failures);
                   !kept) {
            warn(masked("the workspace is not kept for 'ciorch shell': " + kept.error()));
        }
    }

    runner::Preamble& preamble() {
        if (!preamble_) preamble_.emplace(means_, channel_);
        return *preamble_;
    }

    void wait_for(const std::string& what) {
        if (!std::exchange(has_waited_, true)) channel_.send(protocol::Waiting{true});
        preamble().wait_for(what);
    }

    void take_share(const environment::ContainerNeeds& needs) {
        const Resources& wanted = assignment_.resources;
        claims_.take_machine(wanted.exclusive);
        if (assignment_.gpus && post_.settings.owns_gpus) {
            share_.gpus = assignment_.gpus;
            share_.gpus->resize(std::min<std::size_t>(wanted.gpus, share_.gpus->size()));
        } else if (assignment_.gpus) {
            share_.gpus = claims_.take_gpus(*assignment_.gpus, wanted.gpus,
                                            [&](int lock) { os::send_descriptor(post_.shelf, 0, lock); });
        }
        share_.pinning = claims_.take_cores(wanted);
        share_.memory = wanted.memory;
        claims_.take_ports(needs.fixed_ports());
        if (has_waited_) channel_.send(protocol::Waiting{false});
    }

    /// The pod is the job's container, and has its services.
    void settle_in_pod(const environment::ContainerNeeds& needs) {
        site_.containers = pod_->containers;
        if (needs.has_container()) enter_container(needs.container);
        stand_in_for_sudo(site_);
    }

    void enter_container(const expr::Value& container) {
        for (const auto& [name, value] : container["env"].members()) site_.variables[name] = value.to_string();
        const expr::Value& image = container["image"];
        channel_.send(protocol::Platform{masked("container:" + (image.truthy() ? image.to_string() : "build"))});
    }

    void furnish_site(const environment::ContainerNeeds& needs) {
        const environment::HostSettings& settings = post_.settings;
        site_.conda_downloads = errands_.conda.downloads();
        if (needs.has_container()) {
            site_.isolation = Isolation::container;
            site_.tool_cache = site_.folder / "_tools";
            site_.loader = environment::container_loader();
            site_.variables = errands_.containers.gpu_variables();
            site_.variables["HOME"] = environment::container_home;
            enter_container(needs.container);
            return;
        }
        if (share_.gpus) site_.variables["CUDA_VISIBLE_DEVICES"] = join(environment::ids_of(*share_.gpus), ",");
        if (!settings.uses_sandbox) return;
        site_.isolation = Isolation::sandbox;
        // Only root's overlays let a folder be renamed, and an engine that a step can reach would not see one.
        const auto may_reach_engine = [](const std::string& path) {
            return path.starts_with("/run") || !os::is_folder(path);
        };
        site_.can_share_checkout = os::is_real_root() && !settings.keeps_changes_in_memory && needs.empty() &&
                                   std::ranges::none_of(settings.options.writable, may_reach_engine) &&
                                   std::ranges::none_of(settings.options.readable, may_reach_engine);
    }

    void set_up_containers(const environment::ContainerNeeds& needs) {
        if (needs.has_container()) mounts_ = prepare_container_mounts(placement_);
        site_.containers = preamble().perform("Set up containers", [&] {
            return errands_.containers.set_up(needs, mounts_, [&] { return errands_.source_files(); });
        });
    }

    std::unique_ptr<os::MemoryGroup> limit_memory() {
        if (share_.memory == 0) return nullptr;
        try {
            auto group = std::make_unique<os::MemoryGroup>(share_.memory);
            const environment::KeeperFolder own(site_.folder);
            os::make_folders(own.root);
            os::write_file(own.cgroup_record(), group->folder().native());
            return group;
        } catch (const Error& error) {
            warn(fmt::format("the job's memory is counted, and not limited: {}", error.what()));
            return nullptr;
        }
    }

    /// Even when its steps have passed: one that does not notice a killed child has not done its work.
    void report_memory_kill(protocol::JobResult& result) {
        const std::string cause = "out of memory: a process was killed at " +
                                  (pod_ ? "the pod's limit" : "the job's limit of " + format_size(share_.memory));
        if (result.conclusion == Conclusion::cancelled) return;
        annotate("error", cause);
        result.conclusion = Conclusion::failure;
        result.reason = result.reason.empty() ? cause : fmt::format("{} ({})", cause, result.reason);
    }

    std::string masked(std::string_view text) const {
        runner::Masker masker;
        for (const auto& secret : assignment_.masks) masker.add(secret);
        return masker.mask(text);
    }

    void annotate(const std::string& level, const std::string& message) {
        const std::string line = fmt::format("##[{}]{}\n", level, message);
        channel_.send(protocol::LogChunk{line});
        channel_.send(protocol::Annotation{level, message});
    }

    void warn(const std::string& message) { annotate("warning", message); }

    protocol::JobResult failure(std::string_view cause) {
        const std::string reason = masked(cause);
        annotate("error", reason);
        return {Conclusion::failure, reason};
    }

    const Post& post_;
    const protocol::Assignment& assignment_;
    protocol::Channel& channel_;
    environment::Host host_;
    protocol::Site site_;
    environment::Share share_;
    std::unique_ptr<protocol::Supplies> supplies_;
    Errands errands_;
    environment::Claims claims_;
    runner::Means means_{assignment_, site_, host_.files(), *supplies_, errands_};
    Placement placement_{post_.settings, means_, share_, errands_, channel_, post_.shelf};
    std::optional<runner::Preamble> preamble_;
    environment::ContainerNeeds needs_;
    std::optional<environment::Pod> pod_ = environment::Pod::own();
    /// Of the job's own folders, in its sandbox or container.
    std::vector<os::Mount> mounts_;
    Timestamp started_at_ = timestamp_now();
    bool has_waited_ = false;
    bool has_begun_ = false;
};

}  // namespace

void keep_job(const Post& post, protocol::Channel& channel) {
    const auto assignment = channel.await_assignment();
    if (!assignment) return;
    if (!assignment->is_confined) {
        KeptJob(post, *assignment, channel).keep();
        return;
    }
    if (!post.settings.uses_sandbox) throw Error("a job from a fork needs a sandbox, and this agent has none");
    environment::HostSettings settings = post.settings;
    settings.options.readable.clear();
    settings.options.writable.clear();
    settings.options.denies_privileged = settings.options.denies_host_mounts = true;
    KeptJob({settings, post.supplies, post.slot, post.shelf, post.space_for_failures}, *assignment, channel).keep();
}

}  // namespace ciorch::agent
