#include "delivery_processor.hpp"

#include <set>

#include "ciorch/base/log.hpp"

#include "check_reruns.hpp"
#include "event_runs.hpp"
#include "polling.hpp"
#include "targets.hpp"

namespace ciorch::server {
namespace {

using namespace std::chrono_literals;

/// How long a delivery is tried: for a commit that its forge does not serve, and for any other temporary failure.
constexpr Duration time_for_commit = 10s;
constexpr Duration time_for_outage = 24h;

std::string subject_of(const expr::Value& payload) {
    const expr::Value& request = payload["pull_request"];
    Strings words{request.is_object() ? "#" + request["number"].to_string() : payload["ref"].string(),
                  payload["action"].string(), payload["schedule"].string(),
                  (request.is_object() ? request["head"]["sha"] : payload["after"]).string().substr(0, 12)};
    std::erase(words, "");
    return abbreviate(join(words, " "), 300);
}

/// What the deliveries have in common whose runs could displace each other.
std::string ref_of(const store::Delivery& delivery, const expr::Value& payload) {
    const expr::Value& request = payload["pull_request"];
    if (request.is_object()) return "#" + request["number"].to_string();
    if (delivery.event.starts_with("check_")) return "checks of " + payload[delivery.event]["head_sha"].string();
    return delivery.event == "push" ? payload["ref"].string() : delivery.event + " " + delivery.path;
}

/// Empty when it is not, and for GitHub's two exceptions.
std::string why_caused_by_job(const App& app, const std::string& event, const expr::Value& payload) {
    if (payload["sender"]["login"].string() != app.bot() ||
        contains({"workflow_dispatch", "repository_dispatch"}, event))
        return {};
    return "a job has caused it with its GITHUB_TOKEN, which starts no run";
}

Duration pause_after(int failures) {
    return std::min<Duration>(250ms * (1 << std::min(failures, 8)), 30s);
}

}  // namespace

DeliveryProcessor::DeliveryProcessor(const WorkerServices& services, std::string repository)
    : services_(services),
      repository_(std::move(repository)),
      unannounced_(services.store.runs_with(store::FollowUp::announcement, repository_)),
      task_(services.executors.deliveries, [this] { return work(); }) {}

void DeliveryProcessor::retry() {
    next_listing_ = Duration();
    next_poll_ = Duration();
    has_new_settings_ = true;
    wake();
}

void DeliveryProcessor::note_run(store::RunId run) {
    unannounced_.add(run);
    wake();
}

void DeliveryProcessor::work_now() {
    work();
    wake();  // its task is to know how long to pause
}

Duration DeliveryProcessor::work() {
    const std::scoped_lock lock(mutex_);
    if (has_new_settings_.exchange(false)) waiting_.clear();
    try {
        const auto repository = services_.repos.find_repository(repository_);
        return repository ? work_on(*repository) : 1h;
    } catch (const std::exception& error) {
        problem_.set(error.what());
        return pause_after(++failures_);
    }
}

Duration DeliveryProcessor::work_on(const Repository& repository) {
    const git::Repository mirror = services_.repos.mirror_of(repository);
    if (!has_triggers_ && os::exists(mirror.objects())) {
        triggers_.refresh(mirror);
        has_triggers_ = true;
    }
    const bool is_clear = take_deliveries(repository, mirror);
    if (is_clear && now() >= next_poll_.load()) poll(repository, mirror);
    // Or they would pile up during an outage.
    const Duration until_schedule = is_clear ? triggers_.fire_schedules(repository) : Duration(1h);
    const auto announce = [&](store::RunId id) {
        const auto run = services_.store.find_run(id);
        if (run) triggers_.announce(repository, *run);
        if (!run || run->status != Status::completed) return;
        services_.notifier.note_end(*run, mirror.default_branch());
        services_.store.end_follow_up(id, store::FollowUp::announcement);
    };
    // A server that has just taken over may not know yet which workflows follow a run.
    if (has_triggers_) unannounced_.process(announce);
    if (!is_clear || !take_deliveries(repository, mirror)) return std::min(until_schedule, pause_after(failures_));
    Duration next = next_poll_;
    for (const auto& [id, waiting] : waiting_) {
        if (waiting.failures > 0) next = std::min(next, waiting.not_before);
    }
    return std::min(until_schedule, std::max(next - now(), waiting_.empty() ? Duration() : pause_after(0)));
}

void DeliveryProcessor::fetch(const git::Repository& mirror, bool learn_default_branch) {
    mirror.fetch(learn_default_branch);
    fetched_at_ = services_.repos.clock.now();
}

void DeliveryProcessor::poll(const Repository& repository, const git::Repository& mirror) {
    const Duration interval = repository.poll_interval();
    const bool polls = interval > Duration::zero();
    next_poll_ = now() + (polls ? interval : std::chrono::years(1));
    try {
        fetch(mirror, true);
        triggers_.refresh(mirror);
        has_triggers_ = true;
        // A webhook that has come meanwhile says more.
        if (!take_deliveries(repository, mirror)) return;
        if (polls) poll_refs(services_.repos, repository, mirror);
        if (now() < next_listing_.load()) return;
        if (polls && repository.has_api()) poll_pull_requests(services_.repos, repository);
        problem_.set({});
    } catch (const forge::RateLimited& limit) {
        problem_.set(limit.what());
        next_listing_ = now() + limit.pause;
    } catch (const Error& error) {
        problem_.set(error.what());
        next_poll_ = std::min<Duration>(next_poll_, now() + 1min);
    }
}

bool DeliveryProcessor::take_deliveries(const Repository& repository, const git::Repository& mirror) {
    store::Registry& registry = services_.repos.registry;
    std::set<std::string> held_refs;
    store::DeliveryId last = 0;
    while (auto delivery = registry.next_pending(repository_, last)) {
        last = delivery->id;
        const auto known = waiting_.find(last);
        if (known != waiting_.end() && (held_refs.contains(known->second.ref) || now() < known->second.not_before)) {
            held_refs.insert(known->second.ref);
            continue;
        }
        const expr::Value payload = registry.payload_of(last);
        Waiting& waiting = waiting_.try_emplace(last, ref_of(*delivery, payload)).first->second;
        if (held_refs.contains(waiting.ref)) continue;
        bool is_fetched = false;
        try {
            delivery->subject = subject_of(payload);
            fetch_for(mirror, *delivery, payload, failures_ + waiting.failures > 0);
            is_fetched = true;
            failures_ = 0;
            take(repository, mirror, *delivery, payload);
        } catch (const std::exception& error) {
            if (postpone(*delivery, error, !is_fetched)) {
                if (!is_fetched) return false;
                held_refs.insert(waiting.ref);
                continue;
            }
        }
        waiting_.erase(last);
    }
    // What is not pending any more, such as a missed push that was taken with the next.
    if (held_refs.empty()) waiting_.clear();
    return true;
}

bool DeliveryProcessor::postpone(store::Delivery& delivery, const std::exception& error, bool is_outage) {
    Waiting& waiting = waiting_.at(delivery.id);
    const bool lacks_commit = dynamic_cast<const MissingCommit*>(&error) != nullptr;
    const bool is_final = !is_outage && !lacks_commit && dynamic_cast<const Error*>(&error) != nullptr &&
                          dynamic_cast<const TemporaryError*>(&error) == nullptr;
    // The wall clock may have jumped either way since it came.
    const Duration uptime = now() - made_at_;
    const Duration by_wall(services_.repos.clock.now() - delivery.received_at);
    const Duration age = by_wall < Duration::zero() ? uptime : std::min(by_wall, uptime);
    // Whoever has dispatched it is waiting, and would not expect a run hours later.
    delivery.is_pending =
        !is_final && delivery.source != "dispatch" && age < (lacks_commit ? time_for_commit : time_for_outage);
    delivery.reason = error.what();
    services_.repos.registry.update_delivery(delivery);
    if (is_final) log::warning("{}: delivery {} starts nothing more: {}", repository_, delivery.id, delivery.reason);
    if (!is_final && !lacks_commit && dynamic_cast<const RunInProgress*>(&error) == nullptr)
        problem_.set(delivery.reason);
    if (is_outage) ++failures_;
    if (!is_outage)
        waiting.not_before = now() + pause_after(lacks_commit ? std::min(++waiting.failures, 2) : ++waiting.failures);
    return delivery.is_pending;
}

void DeliveryProcessor::fetch_for(const git::Repository& mirror, const store::Delivery& delivery,
                                  const expr::Value& payload, bool is_retry) {
    // One fetch serves all that came before it began.
    if ((delivery.source == "poll" && fetched_at_ != 0) || (delivery.id <= fetched_through_ && !is_retry)) return;
    const std::string& named = payload["repository"]["default_branch"].string();
    const store::DeliveryId newest =
        services_.repos.registry.deliveries(repository_, std::numeric_limits<store::DeliveryId>::max(), 1).at(0).id;
    fetch(mirror, !named.empty() && os::exists(mirror.objects()) && named != mirror.default_branch());
    fetched_through_ = newest;
    problem_.set({});
}

void DeliveryProcessor::take(const Repository& repository, const git::Repository& mirror, store::Delivery& delivery,
                             const expr::Value& payload) {
    store::Registry& registry = services_.repos.registry;
    delivery.is_pending = false;
    delivery.reason.clear();
    delivery.outcomes.clear();
    delivery.subject = subject_of(payload);
    Reconciliation known;
    if (delivery.source == "webhook") known = reconcile(services_.repos, repository, mirror, delivery.event, payload);
    if (known.missed) take(repository, mirror, *known.missed, registry.payload_of(known.missed->id));
    // Only an App's webhooks tell whose token was used.
    const auto app = delivery.source == "webhook" ? registry.find<App>(repository.app) : std::nullopt;
    delivery.reason = known.reason_to_skip;
    if (delivery.reason.empty())
        delivery.reason = app ? why_caused_by_job(*app, delivery.event, payload)
                              : services_.job_refs.reason_to_skip(repository, delivery, payload);
    if (delivery.reason.empty() && app && is_rerun_request(*app, delivery.event, payload)) {
        rerun_checks(services_, delivery, payload);
    } else if (delivery.reason.empty()) {
        start_runs(services_, repository, mirror, delivery, payload);
    }
    services_.store.flush_to_disk();
    registry.transaction([&] {
        registry.update_delivery(delivery);
        if (known.seen) registry.put(key_in(repository_, {known.seen->name}), *known.seen);
    });
    triggers_.refresh(mirror);
    has_triggers_ = true;
}

}  // namespace ciorch::server
