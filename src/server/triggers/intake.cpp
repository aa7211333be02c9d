#include "intake.hpp"

#include "polling.hpp"
#include "starter.hpp"
#include "targets.hpp"

namespace ciorch::server {
namespace {

using namespace std::chrono_literals;

/// How long a delivery is tried: for a commit that its forge does not serve, and for anything else, such as an outage.
constexpr Duration patience_for_commit = 10s;
constexpr Duration patience_for_forge = 24h;

std::string subject_of(const expr::Value& payload) {
    const expr::Value& request = payload["pull_request"];
    Strings words{request.is_object() ? "#" + request["number"].to_string() : payload["ref"].string(),
                  payload["action"].string(), payload["schedule"].string(),
                  (request.is_object() ? request["head"]["sha"] : payload["after"]).string().substr(0, 12)};
    std::erase(words, "");
    return abbreviate(join(words, " "), 300);
}

Duration pause_after(int failures) {
    return std::min<Duration>(250ms * (1 << std::min(failures, 8)), 30s);
}

}  // namespace

Intake::Intake(const Core& core, std::string repository)
    : core_(core),
      repository_(std::move(repository)),
      triggers_(core),
      unannounced_(core.store.runs_with(store::Duty::announcement, repository_)) {}

void Intake::retry() {
    next_listing_ = Duration();
    next_poll_ = Duration();
    wake();
}

void Intake::note_run(store::RunId run) {
    unannounced_.add(run);
    wake();
}

void Intake::work_now() {
    work();
    wake();  // its own thread is to know how long to pause
}

void Intake::report(const std::string& problem) {
    if (problem_.set(problem))
        core_.tell(fmt::format("{}: {}", repository_, problem.empty() ? "it works again" : problem));
}

Duration Intake::work() {
    const std::scoped_lock lock(mutex_);
    try {
        const auto repository = core_.catalog.find_repository(repository_);
        return repository ? work_on(*repository) : 1h;
    } catch (const std::exception& error) {
        report(error.what());
        return pause_after(++failures_);
    }
}

Duration Intake::work_on(const Repository& repository) {
    const git::Repository mirror = core_.catalog.mirror_of(repository);
    if (!has_triggers_ && os::exists(mirror.objects())) {
        triggers_.refresh(mirror);
        has_triggers_ = true;
    }
    const bool is_clear = take_deliveries(repository, mirror);
    if (is_clear && os::monotonic_now() >= next_poll_.load()) poll(repository, mirror);
    // Or they would pile up during an outage.
    const Duration until_schedule = is_clear ? triggers_.fire_schedules(repository) : Duration(1h);
    unannounced_.work_off([&](store::RunId id) {
        const auto run = core_.store.find_run(id);
        if (run) triggers_.announce(repository, *run);
        if (run && run->status == Status::completed) core_.store.end_duty(id, store::Duty::announcement);
        return true;
    });
    if (!is_clear || !take_deliveries(repository, mirror)) return std::min(until_schedule, pause_after(failures_));
    return std::min(until_schedule, next_poll_.load() - os::monotonic_now());
}

void Intake::fetch(const git::Repository& mirror, bool learn_default_branch) {
    mirror.fetch(learn_default_branch);
    fetched_at_ = timestamp_now();
}

void Intake::poll(const Repository& repository, const git::Repository& mirror) {
    const Duration interval = repository.poll_interval();
    const bool polls = interval > Duration::zero();
    next_poll_ = os::monotonic_now() + (polls ? interval : std::chrono::years(1));
    try {
        fetch(mirror, true);
        triggers_.refresh(mirror);
        has_triggers_ = true;
        // A webhook that has come meanwhile says more.
        if (!take_deliveries(repository, mirror)) return;
        if (polls) poll_refs(core_, repository, mirror);
        if (os::monotonic_now() < next_listing_.load()) return;
        if (polls && repository.has_api()) poll_pull_requests(core_, repository);
        report({});
    } catch (const forge::RateLimited& limit) {
        report(limit.what());
        next_listing_ = os::monotonic_now() + limit.pause;
    } catch (const Error& error) {
        report(error.what());
        next_poll_ = std::min<Duration>(next_poll_, os::monotonic_now() + 1min);
    }
}

bool Intake::take_deliveries(const Repository& repository, const git::Repository& mirror) {
    store::Registry& registry = core_.catalog.registry;
    while (auto delivery = registry.next_pending(repository_)) {
        try {
            take(repository, mirror, *delivery);
            failures_ = 0;
        } catch (const std::exception& error) {
            const bool lacks_commit = dynamic_cast<const MissingCommit*>(&error) != nullptr;
            // The wall clock may have jumped either way since it came.
            const Duration uptime = os::monotonic_now() - made_at_;
            const Duration by_wall(timestamp_now() - delivery->received_at);
            const Duration age = by_wall < Duration::zero() ? uptime : std::min(by_wall, uptime);
            // Whoever has dispatched it is waiting, and would not expect a run hours later.
            delivery->is_pending =
                delivery->source != "dispatch" && age < (lacks_commit ? patience_for_commit : patience_for_forge);
            delivery->reason = error.what();
            registry.update_delivery(*delivery);
            if (!lacks_commit) report(error.what());
            // Each of those behind it has only its own short time too.
            failures_ = lacks_commit ? std::min(failures_ + 1, 2) : failures_ + 1;
            if (delivery->is_pending) return false;
        }
    }
    return true;
}

void Intake::take(const Repository& repository, const git::Repository& mirror, store::Delivery& delivery) {
    store::Registry& registry = core_.catalog.registry;
    const expr::Value payload = registry.payload_of(delivery.id);
    delivery.is_pending = false;
    delivery.reason.clear();
    delivery.outcomes.clear();
    delivery.subject = subject_of(payload);

    // One fetch serves all that came before it began.
    if (delivery.source != "poll" && (delivery.id > fetched_through_ || failures_ > 0)) {
        const std::string& named = payload["repository"]["default_branch"].string();
        const store::DeliveryId newest =
            registry.deliveries(repository_, std::numeric_limits<store::DeliveryId>::max(), 1).at(0).id;
        fetch(mirror, !named.empty() && os::exists(mirror.objects()) && named != mirror.default_branch());
        fetched_through_ = newest;
        report({});
    }
    Reconciliation known;
    if (delivery.source == "webhook") known = reconcile(core_, repository, mirror, delivery.event, payload);
    if (known.missed) take(repository, mirror, *known.missed);
    delivery.reason = known.objection;
    if (delivery.reason.empty()) start_runs(core_, repository, mirror, delivery, payload);
    core_.store.flush_to_disk();
    registry.transaction([&] {
        registry.update_delivery(delivery);
        if (known.seen) registry.put(key_in(repository_, {known.seen->name}), *known.seen);
    });
    triggers_.refresh(mirror);
}

}  // namespace ciorch::server
