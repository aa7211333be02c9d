#include "step_recorder.hpp"

#include "ciorch/environment/read_log.hpp"

#include "../reuse/job_inputs.hpp"

namespace ciorch::agent {
namespace {

template <class Paths>
void add_accesses(StepRecord& record, const Paths& paths) {
    std::set<std::string> all(record.accessed.begin(), record.accessed.end());
    all.insert(paths.begin(), paths.end());
    record.accessed.assign(all.begin(), all.end());
}

}  // namespace

void StepRecorder::begin(StringMap setup_inputs) {
    history_.setup = {"the job's set-up", std::move(setup_inputs), job_.assignment.contexts["github"]["sha"].string(),
                      edits_.tree()};
}

void StepRecorder::resume(JobHistory history) {
    history_ = std::move(history);
    awaits_start_ = true;
    StepRecord& record = current();
    // A build that has its object files reads only what it compiles again.
    record = {.before = record.before,
              .accessed = record.has_objects ? record.accessed : Strings(),
              .has_objects = record.has_objects};
    record.before.tree = edits_.tree();
    describe(record, history_.steps.size() - 1);
    checkouts_ = record.before.checkouts;
    for (const auto& [inside, checkout] : checkouts_) watch(checkout);
}

void StepRecorder::describe(StepRecord& record, std::size_t step) const {
    const protocol::Assignment& assignment = job_.assignment;
    const workflow::Step& source = assignment.body->steps.at(step);
    record.name = "'" + printable(job_.log.masked(name_of_step(source, {assignment.contexts.members()}))) + "'";
    record.inputs = step_inputs(assignment, source);
    record.commit = assignment.contexts["github"]["sha"].string();
    record.tree = edits_.tree();
}

void StepRecorder::watch(const Path& checkout) {
    watch_.add(checkout, "");
    for (const std::string& folder : edits_.folders()) watch_.add(checkout / folder, "/" + folder);
    if (os::is_folder(checkout / ".git")) watch_.add(checkout / ".git", "/.git");
}

void StepRecorder::watch_checkout(const runner::OwnCheckout& checkout) {
    current().checks_out = true;
    try {
        const std::pair folders(checkout.folder, environment::checked_path(job_.layout, checkout.folder));
        if (checkout.is_plain) {
            if (std::ranges::count(checkouts_, folders) == 0) checkouts_.push_back(folders);
            watch(folders.second);
            return;
        }
    } catch (const Error& error) {
        job_.log.warn(fmt::format("edits will not be copied into a checkout: {}", error.what()));
    }
    current().has_fixed_checkout = true;
}

/// The lines about GitHub's variables in the files of the repository that the step has opened.
std::string StepRecorder::read_scripts(const StepRecord& record) {
    constexpr std::uint64_t largest_script = std::uint64_t{1} << 20U;
    std::string lines;
    for (const std::string& path : checkouts_.empty() ? Strings() : edits_.files()) {
        const Path file = checkouts_.front().second / path;
        if (!std::ranges::binary_search(record.accessed, "/" + path) ||
            !std::filesystem::is_regular_file(os::symlink_status(file)))
            continue;
        const std::string text = os::read_file(file, largest_script).value_or("");
        if (text.contains("GITHUB_"))
            lines +=
                join(filter_items(split(text, '\n'), [](const auto& line) { return line.contains("GITHUB_"); }), "\n");
    }
    return lines;
}

void StepRecorder::end_step(const runner::Progress& progress) {
    StepRecord& record = current();
    add_accesses(record, watch_.take());
    record.event_inputs = event_inputs(job_.assignment, progress.action_steps, read_scripts(record));
    const environment::ReadLog log(job_.layout.job_folder);
    record.obstacle = log.obstacle();
    for (const auto& read : log.reads()) {
        if (reads_.insert(read).second) record.reads.insert(read);
    }
}

void StepRecorder::keep_files(std::size_t step, KeptState& state) {
    try {
        if (!failure_.empty()) throw Error("{}", failure_);
        StepRecord& ended = current();
        KeptFiles::Findings findings = files_.keep(step, ended.before, checkouts_, edits_);
        ended.has_objects = findings.has_objects;
        add_accesses(ended, findings.linked);
        state.build_folders = std::move(findings.build_folders);
    } catch (const Error& error) {
        state = {failure_ = job_.log.masked(error.what())};
    }
}

void StepRecorder::keep_state(const runner::Progress& progress) {
    const workflow::JobBody& body = *job_.assignment.body;
    if (!std::exchange(awaits_start_, false)) {
        if (progress.step != history_.steps.size()) throw Error("the worker has not reported a step");
        end_step(progress);
        const bool is_over = progress.has_failed || progress.is_cancelled || progress.step == body.steps.size();
        StepRecord next{.before = KeptState::of(progress, job_.host_services.secrets)};
        if (progress.step == 0 && !body.conda.is_set()) next.before = {"it would save nothing"};
        // A compiler that was stopped may have left half a file.
        const bool may_have_objects = !current().before.build_folders.empty() && !progress.is_cancelled;
        if (next.before.obstacle.empty() && (!is_over || may_have_objects)) keep_files(progress.step, next.before);
        if (is_over) return;
        for (const std::size_t step : progress.step == 0 ? progress.steps_with_pre : std::vector<std::size_t>())
            history_.steps_with_pre.emplace_back(step, step_inputs(job_.assignment, body.steps.at(step)));
        next.before.tree = edits_.tree();
        next.before.commit = job_.assignment.contexts["github"]["sha"].string();
        next.before.checkouts = checkouts_;
        next.before.artifacts = list_artifacts_();
        describe(next, progress.step);
        history_.steps.push_back(std::move(next));
    }
    // What was just done is no step's, unless a process has been running meanwhile.
    if (progress.obstacle.empty()) watch_.take();
}

}  // namespace ciorch::agent
