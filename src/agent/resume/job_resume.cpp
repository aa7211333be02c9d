#include "job_resume.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/read_log.hpp"
#include "ciorch/os/linux/user_ids.hpp"

#include "../reuse/job_inputs.hpp"
#include "../reuse/job_reads.hpp"
#include "../reuse/machine_fingerprint.hpp"
#include "start_choice.hpp"

namespace ciorch::agent {

using environment::FailedCell;
using environment::SupervisorFolder;

// The job's own files take about as much as their copies.
JobResume::JobResume(const JobContext& job, std::unique_ptr<protocol::JobStorage> storage, std::uint64_t space)
    : job_(job), storage_(std::move(storage)), space_(space), files_(job, space / 2) {}

void JobResume::check_environment() const {
    if (job_.needs.has_container()) throw Error("what its steps change in its container cannot be kept");
    if (!job_.needs.empty()) throw Error("what its steps store in its services cannot be kept");
    if (job_.settings.keeps_changes_in_memory)
        throw Error("on this file system, a sandbox keeps its changes only in memory");
    if (space_ == 0) throw Error("its machine keeps no states: --max-failed is 0, or it belongs to a pool");
}

StringMap JobResume::find_setup_inputs() const {
    StringMap inputs = setup_inputs(job_.assignment);
    const auto& base = job_.host_services.base;
    inputs["the base, or the machine and its packages"] =
        base ? base->name : machine_fingerprint(job_.settings.variables);
    if (const Shard& shard = job_.assignment.shard; shard.is_set())
        inputs["the split of its tests"] = sha256_hex(shard.name_suffix() + storage_->shard_split());
    inputs["the GPUs or their driver"] = gpu_fingerprint(job_.assignment);
    inputs["the machine's settings"] =
        sha256_hex(json::write(job_.settings.options) + json::write(job_.settings.uses_sandbox));
    return inputs;
}

std::optional<JobResume::Earlier> JobResume::open_earlier(std::int64_t run) const {
    auto cell = FailedCell::open(job_.settings.folders, std::to_string(run), job_.kept_as);
    if (!cell) return std::nullopt;
    auto saved = json::read<SavedFailure>(value_or_throw(os::read_file(cell->description())));
    if (saved.folder != job_.layout.job_folder || saved.format != failure_format) return std::nullopt;
    return Earlier{run, std::move(*cell), std::move(saved)};
}

std::vector<protocol::Artifact> JobResume::artifacts_of(const std::string& run_id) const {
    const auto uses_action = [](const workflow::Step& step) { return step.kind != workflow::StepKind::run; };
    if (std::ranges::none_of(job_.assignment.body->steps, uses_action)) return {};
    return filter_items(storage_->artifacts(run_id, {}),
                        [&](const auto& each) { return each.cell == job_.assignment.cell; });
}

void JobResume::drop(std::optional<Earlier>& earlier) const {
    const std::string run = std::to_string(earlier.value().run);
    earlier.reset();
    FailedCell::drop(job_.settings.folders, run, job_.kept_as);
}

/// A base gains layers when a job needs a tool, and the kept changes are those over the layers of that time.
void JobResume::adopt_base(const SavedFailure& saved) {
    std::optional<environment::Base>& base = job_.host_services.base;
    const bool had_sandbox = protocol::JobLayout{saved.isolation}.has_sandbox();
    if (base.has_value() != saved.sandbox.base.has_value() || had_sandbox != job_.settings.uses_sandbox)
        throw Error("it runs in another kind of environment");
    if (!base || !saved.sandbox.base) return;
    environment::Base earlier = *saved.sandbox.base;
    earlier.lists = base->lists;
    base_guards_ = earlier.hold();
    if (base_guards_.empty()) throw Error("its base has been rebuilt");
    base = std::move(earlier);
}

void JobResume::take_over(std::optional<Earlier>& earlier, const KeptState& state,
                          const std::function<void()>& restore) {
    const Path& folder = job_.layout.job_folder;
    const std::int64_t run = earlier.value().run;
    const auto base = job_.host_services.base;
    auto progress = json::read<runner::Progress>(job_.host_services.secrets.reveal_in_name(state.progress));
    adopt_base(earlier->saved);
    try {
        earlier->cell.give_files(folder);
        drop(earlier);
        os::remove_tree(SupervisorFolder(folder).inbox());
        restore();
        if (job_.settings.uses_sandbox)
            conda_views_ = environment::JobConda::hold_views(SupervisorFolder(folder), job_.settings.folders);
    } catch (const std::exception& error) {
        job_.host_services.base = base;
        environment::remove_supervisor_folder(folder, job_.settings.folders);
        std::ranges::for_each(os::list_folder(folder), os::remove_tree_of_any_owner);
        for (const Path& each : {job_.layout.workspace, job_.layout.temp}) os::make_folders(each);
        throw Error("its files cannot be put back: {}", error.what());
    }
    outcome_.run = run;
    outcome_.step = printable(job_.log.masked(
        name_of_step(job_.assignment.body->steps.at(progress.step), {job_.assignment.contexts.members()})));
    start_.start = std::move(progress);
    carried_artifacts_ = state.artifacts;
}

void JobResume::carry_artifacts() const {
    const std::string run_id = fmt::format("{}{}", protocol::exact_run, outcome_.run);
    for (const protocol::Artifact& each :
         carried_artifacts_.empty() ? std::vector<protocol::Artifact>() : artifacts_of(run_id)) {
        if (contains(carried_artifacts_, protocol::fingerprints_of({each}).front()))
            storage_->save_artifact(each, storage_->open_artifact(run_id, each.id).get(), protocol::IfNameTaken::add);
    }
}

void JobResume::resume_after_edit() {
    const protocol::Assignment& assignment = job_.assignment;
    SourceEdits& edits = edits_.emplace(storage_->source(), assignment.contexts["github"]["sha"].string());
    StepRecorder& recorder =
        recorder_.emplace(job_, files_, edits, [this] { return protocol::fingerprints_of(artifacts_of({})); });
    const StringMap inputs = find_setup_inputs();
    recorder.begin(inputs);

    std::optional<Earlier> earlier;
    for (const std::int64_t run : FailedCell::runs_with(job_.settings.folders, job_.kept_as)) {
        if (auto found = open_earlier(run); found && found->saved.history) {
            earlier.emplace(std::move(*found));
            break;
        }
    }
    if (!earlier) throw Error("no earlier state of it is kept");
    try {
        if (!assignment.resume.refusal.empty()) throw Error("{}", assignment.resume.refusal);
        if (!earlier->saved.refusal.empty()) throw Error("its state was not kept: {}", earlier->saved.refusal);
        JobHistory history = std::move(earlier->saved.history.value());
        environment::ReadLog(job_.layout.job_folder).begin();
        const auto changed_reads = [&](const StringMap& reads) {
            return ask_again({earlier->run, {.reads = reads}}, job_.runner_context.storage, job_.host_services.conda,
                             job_.layout.job_folder);
        };
        const auto artifacts = artifacts_of(fmt::format("{}{}", protocol::exact_run, earlier->run));
        const StartChoice choice =
            choose_start(history, {assignment, inputs, edits, changed_reads, protocol::fingerprints_of(artifacts)});
        if (!choice.step) throw Error("{}", choice.reason);

        history.steps.resize(*choice.step + 1);
        StepRecord& record = history.steps.back();
        record.has_objects = choice.keeps_objects;
        // Masking a secret in a cache would have damaged it.
        const KeptFiles::Caches caches{.objects = record.has_objects, .of_tools = !earlier->saved.has_masked_files};
        take_over(earlier, record.before, [&] { files_.restore(*choice.step, record.before, caches, edits); });
        start_.edited_checkouts = map_items(record.before.checkouts, [](const auto& each) { return each.first; });
        start_.earlier_commit = record.before.commit;
        outcome_.reason = job_.log.masked(choice.reason);
        if (choice.lacks_asked_step)
            job_.log.warn(fmt::format("--from '{}' matches no step of this job, which resumes as with --resume",
                                      printable(assignment.resume.from)));
        for (const auto& [step, reason] : choice.overruled) {
            history.steps[step].is_passed_over = true;
            job_.log.warn("the verdict may differ from that of a whole run, which would repeat an earlier step: " +
                          reason);
        }
        recorder.resume(std::move(history));
    } catch (const Error&) {
        if (earlier) drop(earlier);
        throw;
    }
}

void JobResume::continue_as_left() {
    const protocol::ResumeRequest& request = job_.assignment.resume;
    if (!request.refusal.empty()) throw Error("{}", request.refusal);
    std::optional<Earlier> earlier = open_earlier(request.run);
    if (!earlier || !earlier->saved.refusal.empty())
        throw Error("its files of run {} are not kept, or are in use", request.run);
    KeptState state = earlier->saved.at_failure;
    if (!state.obstacle.empty()) throw Error("{}", state.obstacle);
    if (state.progress.empty()) throw Error("it has not failed in one of its own steps");
    const std::string progress = job_.host_services.secrets.reveal_in_name(state.progress);
    if (JobSecrets::is_hidden_in(progress)) throw Error("a secret has changed");
    const Timestamp reached_at = json::read<runner::Progress>(progress).reached_at;
    state.artifacts = protocol::fingerprints_of(
        filter_items(artifacts_of(fmt::format("{}{}", protocol::exact_run, request.run)),
                     [&](const protocol::Artifact& each) { return each.created_at <= reached_at; }));
    const Strings remarks = earlier->saved.remarks;
    take_over(earlier, state, [&] { os::remove_tree(SupervisorFolder(job_.layout.job_folder).steps()); });
    for (const std::string& remark : remarks) job_.log.warn("the job is not as it was left. " + remark);
}

void JobResume::take_earlier_state() {
    try {
        check_environment();
        job_.assignment.resume.mode == protocol::ResumeRequest::Mode::as_left ? continue_as_left()
                                                                              : resume_after_edit();
    } catch (const Error& error) {
        if (outcome_.run != 0) throw;
        outcome_.reason = job_.log.masked(error.what());
    }
    outcome_.reason = printable(outcome_.reason);
    environment::ReadLog(job_.layout.job_folder).begin();
    carry_artifacts();
    std::string line = outcome_.run == 0
                           ? "The job starts from the beginning"
                           : fmt::format("The job goes on from run {}, at the step '{}'", outcome_.run, outcome_.step);
    line += outcome_.reason.empty() ? ".\n" : fmt::format(", since {}.\n", outcome_.reason);
    job_.agent.send(protocol::LogChunk{line});
}

runner::ResumeContext JobResume::worker_context() const {
    runner::ResumeContext context = start_;
    if (!recorder_) return context;
    const auto call = [this](const char* method, Json argument) {
        ends_.second.send(json::dump(Json::array({method, std::move(argument)})));
        ends_.second.expect();
    };
    context.keep_state = [call](const runner::Progress& progress) { call("keep_state", json::encode(progress)); };
    context.watch_checkout = [call](const runner::OwnCheckout& checkout) {
        call("watch_checkout", json::encode(checkout));
    };
    return context;
}

void JobResume::attach_worker(const os::Sandbox* sandbox) {
    ends_.second.close();
    if (sandbox != nullptr && outcome_.run != 0) mount_again(*sandbox, job_.layout, conda_views_);
}

void JobResume::serve() {
    if (recorder_) recorder_->read_events();
    if (!os::wait_readable(std::array{ends_.first.fd()}, Duration::zero())[0]) return;
    const auto message = ends_.first.receive();
    if (!message || !recorder_) {
        ends_.first.close();
        return;
    }
    const Json call = value_or_throw(json::parse(message->bytes));
    if (call.at(0) == "keep_state") {
        recorder_->keep_state(json::decode<runner::Progress>(call.at(1)));
    } else {
        recorder_->watch_checkout(json::decode<runner::OwnCheckout>(call.at(1)));
    }
    ends_.first.send();
}

std::optional<JobHistory> JobResume::finish(const protocol::JobResult& result) const {
    // A state that the job has failed to start from would fail every later run.
    if (recorder_ && (recorder_->has_started() || result.conclusion != Conclusion::failure)) {
        try {
            const JobHistory& history = recorder_->history();
            files_.prune(history);
            const JobSecrets& secrets = job_.host_services.secrets;
            if (files_.holds_secrets() || (!secrets.empty() && secrets.file_masker().occurs_in(json::write(history))))
                throw Error("it would hold a secret, in a file's name or from before a step has masked it");
            return history;
        } catch (const Error& error) {
            job_.log.warn(fmt::format("the job's state is not kept for --resume: {}", error.what()));
        }
    }
    os::remove_tree(SupervisorFolder(job_.layout.job_folder).steps());
    return std::nullopt;
}

}  // namespace ciorch::agent
