#include "keeper.hpp"

#include <algorithm>

#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/limits.hpp"
#include "ciorch/environment/pod.hpp"
#include "ciorch/os/user_ids.hpp"

#include "failure_keeping.hpp"
#include "masked_supplies.hpp"

namespace ciorch::agent {
namespace {

environment::HostRequest host_request(const protocol::Assignment& assignment, std::size_t slot) {
    const expr::Value& github = assignment.contexts["github"];
    const std::string& repository = github["repository"].string();
    return {join({repository, github["workflow"].string(), assignment.cell}, "\n"), repository, slot};
}

/// The packages of an earlier attempt are recorded without secrets. An environment is solved anew when one of its
/// secrets is not known before the steps run.
void reveal_environments(protocol::Assignment& assignment) {
    if (assignment.environments.empty()) return;
    const JobSecrets secrets(assignment);
    for (auto& [key, packages] : assignment.environments) packages = secrets.reveal_in_name(packages);
    std::erase_if(assignment.environments, [](const auto& each) { return JobSecrets::is_hidden_in(each.second); });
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
          supplies_(mask_supplies(post.supplies(assignment), secrets_)),
          errands_(post.settings, assignment, site_, share_, *supplies_, secrets_),
          claims_(post.settings.locks, [this](const std::string& what) { wait_for(what); }) {}

    void keep() {
        protocol::JobResult result;
        try {
            result = run();
        } catch (const std::exception& error) {
            result = {Conclusion::cancelled};
            if (!log_.is_cancelled()) {
                log_.error(error.what());
                result = {Conclusion::failure, log_.masked(error.what())};
            }
            os::Reaper::kill_descendants();
        }
        result.environments = errands_.conda.finish();
        for (auto& [key, packages] : result.environments) packages = secrets_.hide_in_name(packages);
        if (post_.space_for_failures > 0) keep_if_failed(result);
        if (!remove_containers(site_.job_folder, post_.settings.folders))
            log_.warn(
                "the job's containers are not removed, since the engine does not answer; the next run tries again");
        // The result needs room to be recorded.
        if (result.conclusion != Conclusion::success && environment::is_disk_low(site_.job_folder)) remove_files();
        claims_.release();
        channel_.send(result);
        channel_.flush();
    }

private:
    protocol::JobResult run() {
        const workflow::JobBody& body = *assignment_.body;
        if (body.container.is_set() || body.services.is_set() || !assignment_.image.empty())
            needs_ = log_.preamble().evaluate_containers();
        site_.conda_downloads = errands_.conda.downloads();
        place_ = make_environment(context_);
        if (const protocol::Platform platform = place_->obtain(); !platform.isolation.empty()) channel_.send(platform);
        take_share();
        log_.set_waiting(false);
        place_->prepare();
        if (log_.is_cancelled()) return {Conclusion::cancelled};
        log_.end_preamble();
        has_begun_ = true;
        return place_->run();
    }

    void remove_files() const {
        environment::remove_keeper_folder(site_.job_folder, post_.settings.folders);
        std::ranges::for_each(os::list_folder(site_.job_folder), os::remove_tree_of_any_owner);
    }

    void keep_if_failed(const protocol::JobResult& result) {
        // A timeout arrives as a cancel, from a clock that started a little before this one.
        constexpr Timestamp head_start = 1000;
        const bool has_timed_out = result.conclusion == Conclusion::cancelled && assignment_.timeout > 0 &&
                                   timestamp_now() - started_at_ + head_start >= assignment_.timeout;
        if (!has_begun_ || (result.conclusion != Conclusion::failure && !has_timed_out)) {
            if (assignment_.attempt > 1)  // what an earlier one has left
                environment::FailedCell::drop(post_.settings.folders, assignment_.run, assignment_.cell);
        } else if (const auto kept = keep_failure(context_, *place_, started_at_, post_.space_for_failures); !kept) {
            log_.warn("the workspace is not kept for 'ciorch shell': " + kept.error());
        }
    }

    void wait_for(const std::string& what) {
        log_.set_waiting(true);
        log_.preamble().wait_for(what);
    }

    void take_share() {
        const Resources& wanted = assignment_.resources;
        claims_.take_machine(wanted.exclusive);
        if (!post_.settings.network_trouble.empty() && !needs_.has_container()) claims_.take_network();
        if (assignment_.gpus && post_.settings.owns_gpus) {
            share_.gpus = assignment_.gpus;
            share_.gpus->resize(std::min<std::size_t>(wanted.gpus, share_.gpus->size()));
        } else if (assignment_.gpus) {
            share_.gpus = claims_.take_gpus(*assignment_.gpus, wanted.gpus,
                                            [&](int lock) { os::send_descriptor(post_.shelf, 0, lock); });
        }
        share_.pinning = claims_.take_cores(wanted);
        share_.memory = wanted.memory;
        // A pod has its ports to itself.
        if (!environment::Pod::own()) claims_.take_ports(needs_.fixed_ports());
    }

    const Post& post_;
    const protocol::Assignment& assignment_;
    protocol::Channel& channel_;
    environment::Host host_;
    protocol::Site site_;
    environment::Share share_;
    JobSecrets secrets_{assignment_};
    std::unique_ptr<protocol::Supplies> supplies_;
    Errands errands_;
    environment::Claims claims_;
    runner::Means means_{assignment_, site_,    host_.files(),
                         *supplies_,  errands_, [this](std::string_view value) { secrets_.add(value); }};
    KeeperLog log_{means_, secrets_, channel_};
    environment::ContainerNeeds needs_;
    JobContext context_{post_.settings, assignment_, site_, means_,   share_,     needs_,
                        claims_,        errands_,    log_,  channel_, post_.shelf};
    std::unique_ptr<JobEnvironment> place_;
    Timestamp started_at_ = timestamp_now();
    bool has_begun_ = false;
};

}  // namespace

void keep_job(const Post& post, protocol::Channel& channel) {
    auto assignment = channel.await_assignment();
    if (!assignment) return;
    reveal_environments(*assignment);
    if (!assignment->is_confined) {
        KeptJob(post, *assignment, channel).keep();
        return;
    }
    if (!post.settings.uses_sandbox) throw Error("a job from a fork needs a sandbox, and this agent has none");
    environment::HostSettings settings = post.settings;
    settings.is_confined = true;
    settings.options.readable.clear();
    settings.options.writable.clear();
    settings.options.denies_privileged = settings.options.denies_host_mounts = true;
    KeptJob({settings, post.supplies, post.slot, post.shelf, post.space_for_failures}, *assignment, channel).keep();
}

}  // namespace ciorch::agent
