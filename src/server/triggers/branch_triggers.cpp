#include "branch_triggers.hpp"

#include <algorithm>

#include "ciorch/base/log.hpp"
#include "ciorch/plan/event_contexts.hpp"
#include "ciorch/workflow/cron.hpp"

#include "event_runs.hpp"
#include "targets.hpp"

namespace ciorch::server {
namespace {

/// GitHub's limit for a chain of `workflow_run` events.
constexpr int deepest_chain = 3;

/// In the registry, where it extends a Checkpoint. The member names are the stored format.
struct ScheduleState {
    static constexpr std::string_view kind = Checkpoint::kind;
    /// Nothing is owed up to this time. It goes back when the clock does.
    Timestamp time = 0;
    /// The due times that it last fired for, so that a clock that passes one again does not repeat it.
    std::vector<Timestamp> fired;
};
BOOST_DESCRIBE_STRUCT(ScheduleState, (), (time, fired))

/// The latest due time that is after `since` and not after `now`.
std::optional<Timestamp> last_due(const workflow::Schedule& schedule, Timestamp since, Timestamp now) {
    std::optional<Timestamp> last;
    // By halves, since there may be years of them.
    for (Timestamp end = now; since < end;) {
        const Timestamp middle = last ? since + ((end - since) / 2) : since;
        if (const auto due = value_or_throw(workflow::next_due(schedule, middle)); due && *due <= now) {
            last = since = *due;
        } else {
            end = middle;
        }
    }
    return last;
}

expr::Object describe_run(const store::RunRecord& run, const expr::Value& github, const std::string& action,
                          const std::string& public_url) {
    const expr::Value& request = github["event"]["pull_request"];
    const bool is_request = request.is_object();
    const bool is_over = action == "completed";
    // On GitHub a job that nothing runs fails.
    const auto conclusion = run.conclusion == Conclusion::not_run ? Conclusion::failure : run.conclusion;
    return {{"id", run.first_id},
            {"name", run.workflow},
            {"display_title", run.title.empty() ? run.workflow : run.title},
            {"path", run.path},
            {"event", run.event},
            {"status", action == "requested" ? "queued" : action},
            {"conclusion", is_over && conclusion ? name_of(*conclusion) : expr::Value()},
            {"head_branch", is_request ? request["head"]["ref"] : plan::short_name(run.ref)},
            {"head_sha", is_request ? request["head"]["sha"] : run.sha},
            {"head_commit", github["event"]["head_commit"]},
            {"head_repository", is_request ? request["head"]["repo"] : github["event"]["repository"]},
            {"repository", github["event"]["repository"]},
            {"pull_requests",
             is_request && run.provenance.trust == store::Trust::member ? expr::Array{request} : expr::Array()},
            {"actor", expr::Object{{"login", run.provenance.actor}}},
            {"run_number", run.number},
            {"run_attempt", run.attempt},
            {"created_at", format_timestamp(run.started_at)},
            {"html_url", fmt::format("{}/runs/{}", public_url, run.id)}};
}

}  // namespace

void BranchTriggers::refresh(const git::Repository& mirror) {
    default_branch_ = mirror.default_branch();
    const auto contents = read_workflows(mirror, "refs/heads/" + default_branch_).value_or(git::Repository::Contents());
    if (contents.commit.id == std::exchange(commit_, contents.commit.id)) return;
    schedules_.clear();
    followers_.clear();
    for (const auto& [path, bytes] : contents.files) {
        const auto workflow = workflow::load_workflow(path, bytes).workflow;
        if (!workflow) continue;
        if (workflow->trigger("workflow_run") != nullptr) followers_.push_back(workflow);
        const workflow::Trigger* trigger = workflow->trigger("schedule");
        if (trigger == nullptr) continue;
        for (const workflow::Schedule& schedule : trigger->schedules) {
            const auto due = workflow::next_due(schedule, services_.repos.clock.now());
            if (due) schedules_.emplace_back(path, schedule);
            if (!due) log::warning("the schedule '{}' of {} is left out: {}", schedule.cron, path, due.error());
        }
    }
}

Duration BranchTriggers::fire_schedules(const Repository& repository) {
    const Timestamp now = services_.repos.clock.now();
    // The pause is not measured by the system's clock, which may be set meanwhile.
    Duration pause = schedules_.empty() ? Duration(std::chrono::hours(1)) : std::chrono::minutes(1);
    for (const auto& [path, schedule] : schedules_) {
        fire_if_due(repository, path, schedule, now);
        if (const auto next = value_or_throw(workflow::next_due(schedule, now)))
            pause = std::min(pause, Duration(*next - now));
    }
    if (!commit_.empty()) checked_at_ = now;
    return pause;
}

void BranchTriggers::fire_if_due(const Repository& repository, const std::string& path,
                                 const workflow::Schedule& schedule, Timestamp now) const {
    constexpr std::size_t most_remembered = 100;
    store::Registry& registry = services_.repos.registry;
    const std::string key = key_in(repository.name, {"schedule", path, schedule.cron, schedule.timezone});
    const auto known = registry.find<ScheduleState>(key);
    const auto due = known ? last_due(schedule, known->time, now) : std::nullopt;
    if (known && known->time <= now && !due) return;

    ScheduleState state = known.value_or(ScheduleState());
    state.time = now;
    // One that was taken out and has come back is not due for the time between.
    if (!due || (*due <= checked_at_ && checked_at_ <= now) || std::ranges::count(state.fired, *due) > 0) {
        registry.put(key, state);
        return;
    }
    state.fired.insert(state.fired.begin(), *due);
    state.fired.resize(std::min(state.fired.size(), most_remembered));
    store::Delivery delivery{
        .repository = repository.name, .source = "schedule", .event = "schedule", .path = path, .received_at = now};
    const expr::Object payload{{"schedule", schedule.cron},
                               {"repository", describe_repository(repository, default_branch_)}};
    registry.transaction([&] {
        registry.add_delivery(delivery, {}, payload);
        registry.put(key, state);
    });
}

void BranchTriggers::announce(const Repository& repository, const store::RunRecord& run) const {
    if (followers_.empty() || run.provenance.depth >= deepest_chain) return;
    // A follower has secrets, and may take the fork's code.
    if (!run.provenance.approval.empty() && run.approved_by.empty()) return;
    Strings actions;
    if (run.attempt == 1) actions.emplace_back("requested");
    if (run.status != Status::queued) actions.emplace_back("in_progress");
    if (run.status == Status::completed) actions.emplace_back("completed");
    const expr::Value github = coordinator::stored_request(services_.store, run.id).contexts["github"];
    for (const auto& action : actions) {
        const expr::Value payload =
            expr::Object{{"action", action},
                         {"workflow_run", describe_run(run, github, action, services_.settings.public_url)},
                         {"workflow", expr::Object{{"name", run.workflow}, {"path", run.path}}},
                         {"repository", describe_repository(repository, default_branch_)},
                         {"sender", expr::Object{{"login", run.provenance.actor}}}};
        const auto objects = [&](const auto& follower) {
            return workflow::why_not_triggered(*follower, {"workflow_run", payload}).has_value();
        };
        if (std::ranges::all_of(followers_, objects)) continue;
        store::Delivery delivery{.repository = repository.name,
                                 .source = "run",
                                 .event = "workflow_run",
                                 .depth = run.provenance.depth + 1,
                                 .received_at = services_.repos.clock.now()};
        services_.repos.registry.add_delivery(delivery, {fmt::format("run {} {}", run.id, action)}, payload);
    }
}

}  // namespace ciorch::server
