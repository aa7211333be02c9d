#include "supervisor.hpp"

#include <algorithm>

#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/limits.hpp"
#include "ciorch/environment/pod.hpp"
#include "ciorch/os/disk.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process_state.hpp"

#include "action_process.hpp"
#include "resume/job_resume.hpp"
#include "reuse/job_reuse.hpp"
#include "save_failure.hpp"

namespace ciorch::agent {
namespace {

environment::JobFolder make_job_folder(const environment::HostSettings& settings,
                                       const protocol::Assignment& assignment, environment::SpareFolder& spare) {
    const expr::Value& github = assignment.contexts["github"];
    const std::string& repository = github["repository"].string();
    try {
        return {settings, {join({repository, github["workflow"].string(), assignment.cell}, "\n"), repository}, spare};
    } catch (const Error& error) {
        throw os::MachineError("{}", error.what());
    }
}

/// On a server, a working tree resumes only from what its own sender has run.
std::string key_of_kept_files(const StorageAddress& storage, const protocol::Assignment& assignment) {
    if (storage.server_url.empty()) return assignment.cell;
    const expr::Value& github = assignment.contexts["github"];
    return fmt::format("{}\n{}\n{}\n{}\n{}", storage.server_url, github["repository"].string(),
                       github["actor"].string(), assignment.is_confined, assignment.cell);
}

/// An error that another process has met, such as git or a base's build, has lost its type. So the disk is asked too.
bool is_machine_at_fault(const std::exception& error, const environment::HostSettings& settings) {
    return dynamic_cast<const os::MachineError*>(&error) != nullptr || !os::disk_problem(settings.folders.work).empty();
}

/// The packages of an earlier attempt are recorded without secrets. An environment is solved anew when one of its
/// secrets is not known before the steps run.
void reveal_environments(protocol::Assignment& assignment, const JobSecrets& secrets) {
    for (auto& [key, packages] : assignment.environments) packages = secrets.reveal_in_name(packages);
    std::erase_if(assignment.environments, [](const auto& each) { return JobSecrets::is_hidden_in(each.second); });
}

/// Takes one job through its phases.
class JobSupervisor {
public:
    JobSupervisor(const SupervisorContext& launcher, const environment::HostSettings& settings,
                  protocol::Assignment& assignment, JobSecrets& secrets, environment::SpareFolder& spare,
                  protocol::JobChannel& channel)
        : launcher_(launcher),
          settings_(settings),
          assignment_(assignment),
          channel_(channel),
          folder_(make_job_folder(settings, assignment, spare)),
          layout_(folder_.layout()),
          secrets_(secrets),
          storage_(make_job_storage(launcher.storage, assignment, secrets, layout_.job_folder)),
          host_services_(settings, assignment, layout_, allocation_, *storage_, secrets_),
          claims_(settings.locks, [this](const std::string& what) { wait_for(what); }) {}

    /// Returns whether this process may take another job.
    bool supervise() {
        protocol::JobResult result;
        if (!os::forks_helpers()) secrets_.write_added_to(file_of_added_secrets(layout_));
        try {
            result = run();
        } catch (const std::exception& error) {
            result = {Conclusion::cancelled};
            if (!log_.is_cancelled()) {
                log_.error(error.what());
                result = {Conclusion::failure, log_.masked(error.what())};
                result.is_agent_fault = !worker_has_started_ && is_machine_at_fault(error, settings_);
            }
            os::ProcessTree::kill_descendants();
        }
        if (!os::forks_helpers()) os::remove_tree(file_of_added_secrets(layout_));
        if (!is_reused_) result.environments = host_services_.conda.finish();
        for (auto& [key, packages] : result.environments) packages = secrets_.hide_in_name(packages);
        result.versions = versions_of(context_);
        if (resume_) result.resume = resume_->outcome();
        if (result.resume.run == 0) reuse_.record(result);
        if (launcher_.settings.space_for_failures > 0 && (offers_shell() || resume_)) keep_files(result);
        if (!remove_containers(layout_.job_folder, settings_.folders))
            log_.warn(
                "the job's containers are not removed, since the engine does not answer; the next run tries again");
        // The result needs room to be recorded.
        if (result.conclusion != Conclusion::success && environment::is_disk_low(layout_.job_folder)) remove_files();
        claims_.release();
        channel_.send(result);
        channel_.flush();
        // A longer job gains nothing from the millisecond that a new process costs, and may have used much memory.
        // Secrets are to go with the process.
        constexpr Timestamp short_job = 1000;
        return result.conclusion == Conclusion::success && environment_->leaves_supervisor_unchanged() &&
               secrets_.empty() && !is_reused_ && timestamp_now() - started_at_ < short_job;
    }

private:
    bool offers_shell() const { return launcher_.settings.storage.server_url.empty(); }

    runner::ActionStarter action_starter() const {
        if (os::forks_helpers()) return nullptr;
        return [this](std::string call, os::Outputs outputs) {
            return start_action(launcher_.settings, assignment_, layout_, std::move(call), outputs);
        };
    }

    protocol::JobResult run() {
        const workflow::JobBody& body = *assignment_.body;
        if (body.container.is_set() || body.services.is_set() || !assignment_.image.empty())
            needs_ = log_.setup().evaluate_containers();
        layout_.conda_downloads = host_services_.conda.downloads();
        environment_ = make_environment(context_);
        if (const protocol::Platform platform = environment_->obtain(); !platform.isolation.empty())
            channel_.send(platform);
        if (auto reused = body.reuse.is_set() ? reuse_.take_earlier_result() : std::nullopt) {
            is_reused_ = true;
            return std::move(*reused);
        }
        allocate();
        log_.set_waiting(false);
        if (assignment_.resume.is_set()) take_earlier_state();
        environment_->prepare();
        if (log_.is_cancelled()) return {Conclusion::cancelled};
        log_.end_setup();
        has_begun_ = true;
        return environment_->run();
    }

    void take_earlier_state() {
        if (!os::has_linux_features()) {
            log_.warn("the job starts from the beginning, since only an agent on Linux can resume one");
            return;
        }
        context_.resume =
            &resume_.emplace(context_, launcher_.storage(assignment_), launcher_.settings.space_for_failures);
        resume_->take_earlier_state();
        folder_.files().forget_checks();
        if (resume_->outcome().run != 0) assignment_.cache_mode = without_saving(assignment_.cache_mode);
    }

    void remove_files() const {
        environment::remove_supervisor_folder(layout_.job_folder, settings_.folders);
        std::ranges::for_each(os::list_folder(layout_.job_folder), os::remove_tree_of_any_owner);
    }

    /// For a shell if the job has failed, and for a later run if it may be resumed.
    void keep_files(const protocol::JobResult& result) {
        // A timeout arrives as a cancel, from a clock that started a little before this one.
        constexpr Timestamp head_start = 1000;
        const bool has_timed_out = result.conclusion == Conclusion::cancelled && assignment_.timeout > 0 &&
                                   timestamp_now() - started_at_ + head_start >= assignment_.timeout;
        auto history = has_begun_ && resume_ ? resume_->finish(result) : std::nullopt;
        const std::string_view purpose = history ? "--resume" : "'ciorch shell'";
        const bool is_for_shell = offers_shell() && (result.conclusion == Conclusion::failure || has_timed_out);
        if (!has_begun_ || (!is_for_shell && !history)) {
            if (assignment_.attempt > 1)  // what an earlier one has left
                environment::FailedCell::drop(settings_.folders, assignment_.run, context_.kept_as);
        } else if (const auto kept = save_failure(context_, *environment_, started_at_,
                                                  launcher_.settings.space_for_failures, std::move(history));
                   !kept) {
            log_.warn(fmt::format("the workspace is not kept for {}: {}", purpose, kept.error()));
        }
    }

    void wait_for(const std::string& what) {
        log_.set_waiting(true);
        log_.setup().wait_for(what);
    }

    /// Whether it has the machine's ports, where the settings promise it its own.
    bool must_take_turns_on_network() const {
        if (!needs_.has_container()) return !settings_.network_problem.empty();
        return environment_->shares_network() && settings_.options.network != "host";
    }

    void allocate() {
        const Resources& wanted = assignment_.resources;
        claims_.take_machine(wanted.exclusive);
        if (must_take_turns_on_network()) claims_.take_network();
        if (assignment_.gpus && settings_.owns_gpus) {
            allocation_.gpus = assignment_.gpus;
            allocation_.gpus->resize(std::min<std::size_t>(wanted.gpus, allocation_.gpus->size()));
        } else if (assignment_.gpus) {
            allocation_.gpus = claims_.take_gpus(*assignment_.gpus, wanted.gpus,
                                                 [&](int lock) { launcher_.lock_holder.send({}, lock); });
        }
        allocation_.pinning = claims_.take_cores(wanted);
        allocation_.memory = wanted.memory;
        // A pod has its ports to itself.
        if (!environment::Pod::own()) claims_.take_ports(needs_.fixed_ports());
    }

    const SupervisorContext& launcher_;
    const environment::HostSettings& settings_;
    protocol::Assignment& assignment_;
    protocol::JobChannel& channel_;
    environment::JobFolder folder_;
    protocol::JobLayout layout_;
    environment::Allocation allocation_;
    JobSecrets& secrets_;
    std::unique_ptr<protocol::JobStorage> storage_;
    SupervisorServices host_services_;
    environment::Claims claims_;
    runner::RunnerContext runner_context_{
        assignment_, layout_,         folder_.files(),
        *storage_,   host_services_,  [this](std::string_view value) { secrets_.add(value); },
        {},          action_starter()};
    SupervisorLog log_{runner_context_, secrets_, channel_};
    environment::ContainerNeeds needs_;
    bool worker_has_started_ = false;
    JobContext context_{settings_,
                        assignment_,
                        layout_,
                        runner_context_,
                        allocation_,
                        needs_,
                        claims_,
                        host_services_,
                        log_,
                        channel_,
                        launcher_.lock_holder,
                        worker_has_started_,
                        key_of_kept_files(launcher_.settings.storage, assignment_)};
    std::unique_ptr<JobEnvironment> environment_;
    JobReuse reuse_{context_};
    std::optional<JobResume> resume_;
    bool is_reused_ = false;
    Timestamp started_at_ = timestamp_now();
    bool has_begun_ = false;
};

/// For a job from a fork.
environment::HostSettings confined(environment::HostSettings settings) {
    if (!settings.uses_sandbox) throw Error("a job from a fork needs a sandbox, and this agent has none");
    settings.is_confined = true;
    settings.options.readable.clear();
    settings.options.writable.clear();
    settings.options.denies_privileged = settings.options.denies_host_mounts = true;
    return settings;
}

/// As JobSupervisor::supervise().
bool supervise_next_job(const SupervisorContext& context, os::SharedTexts& masked, environment::SpareFolder& spare,
                        protocol::JobChannel& channel) {
    const environment::HostSettings& settings = context.settings.host;
    bool is_set_up = false;
    try {
        auto assignment = channel.await_assignment();
        if (!assignment) return false;
        assignment->received_at = timestamp_now();
        JobSecrets secrets(*assignment, masked);
        reveal_environments(*assignment, secrets);
        const auto restricted = assignment->is_confined ? std::optional(confined(settings)) : std::nullopt;
        JobSupervisor supervisor(context, restricted ? *restricted : settings, *assignment, secrets, spare, channel);
        is_set_up = true;
        return supervisor.supervise();
    } catch (const std::exception& error) {
        channel.send(protocol::JobResult{.reason = error.what(),
                                         .is_agent_fault = !is_set_up && is_machine_at_fault(error, settings)});
        channel.flush();
        return false;
    }
}

}  // namespace

void supervise_jobs(const SupervisorContext& context, protocol::JobChannel& channel) {
    os::set_nonblocking(context.lock_holder.fd());  // nobody reads it
    std::optional<os::ProcessState> fresh;
    if (!context.settings.host.uses_sandbox) fresh.emplace();
    environment::SpareFolder spare(context.settings.host.folders, context.slot);
    os::SharedTexts masked(JobSecrets::most_added_bytes);  // still empty when another job follows
    while (supervise_next_job(context, masked, spare, channel) && !os::ProcessTree::has_children() && fresh &&
           fresh->is_unchanged(spare.fd())) {
        channel.send(protocol::Waiting{true});
        channel.flush();
    }
}

}  // namespace ciorch::agent
