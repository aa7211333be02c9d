#include "ciorch/pool/pool.hpp"

#include <algorithm>

#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/write_once.hpp"

namespace ciorch::pool {
namespace {

using namespace std::chrono_literals;
using State = AgentStatus::State;

constexpr Duration never = Duration::max();
/// The backend is polled this soon after a change, and then at growing intervals.
constexpr Duration first_poll = 500ms;

/// The wait before an agent that is still listed is stopped again.
constexpr Duration time_to_stop = 30s;
constexpr std::size_t longest_reason = 500;

std::string one_line(std::string_view reason) {
    return abbreviate(printable(join(nonblank_lines(reason), " ")), longest_reason);
}

}  // namespace

Pool::Pool(const Settings& settings, std::string prefix, std::unique_ptr<PoolBackend> backend, Callbacks callbacks)
    : settings_(settings),
      prefix_(std::move(prefix)),
      backend_(std::move(backend)),
      callbacks_(std::move(callbacks)),
      poll_interval_(std::min(first_poll, settings.poll)) {}

void Pool::open(const std::vector<protocol::JobId>& adopted) {
    const std::scoped_lock lock(mutex_);
    for (const protocol::JobId job : adopted) held_[job] = {.is_adopted = true, .expected_since = os::monotonic_now()};
    task_ = std::make_unique<os::RecurringTask>(thread_, [this] { return work(); });
}

void Pool::close() {
    std::unique_lock lock(mutex_);
    const auto ending = std::move(task_);
    lock.unlock();
}

void Pool::start(protocol::JobId job, protocol::Assignment assignment) {
    const std::scoped_lock lock(mutex_);
    held_[job].assignment = std::move(assignment);
    if (task_) task_->wake();
}

void Pool::note_connected(protocol::JobId job) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = held_.find(job); found != held_.end()) found->second.expected_since.reset();
}

void Pool::release(protocol::JobId job, bool has_finished) {
    const std::scoped_lock lock(mutex_);
    held_.erase(job);
    if (const auto found = present_.find(name_of(job)); found != present_.end())
        found->second = os::monotonic_now() + (has_finished ? backend_->time_to_exit() : Duration());
    poll_soon();
    if (task_) task_->wake();
}

std::string Pool::awaited_by(protocol::JobId job) const {
    const std::scoped_lock lock(mutex_);
    const auto found = held_.find(job);
    std::string reason =
        found == held_.end() || found->second.assignment ? "its turn to be started" : found->second.reason;
    if (!problem_.empty()) reason = problem_;
    return fmt::format("the pool '{}': {}", settings_.name, reason.empty() ? "its agent is starting" : reason);
}

Strings Pool::remains() const {
    const std::scoped_lock lock(mutex_);
    return map_items(present_, [](const auto& each) { return each.first; });
}

void Pool::poll_soon() {
    if (!problem_.empty()) return;
    poll_interval_ = std::min(first_poll, settings_.poll);
    next_poll_ = std::min(next_poll_, os::monotonic_now() + poll_interval_);
}

std::optional<protocol::JobId> Pool::next_to_start() const {
    // Agents that are stopping count too, since the maximum may be a quota.
    if (!is_listed_ || present_.size() >= settings_.max) return std::nullopt;
    const auto found =
        std::ranges::find_if(held_, [](const auto& entry) { return entry.second.assignment.has_value(); });
    return found == held_.end() ? std::nullopt : std::optional(found->first);
}

Duration Pool::work() {
    std::unique_lock lock(mutex_);
    const bool is_time_to_poll = os::monotonic_now() >= next_poll_;
    lock.unlock();
    try {
        if (is_time_to_poll) {
            if (const auto failures = note_statuses(backend_->list()); !failures.empty()) callbacks_.report(failures);
            stop_unwanted();
        }
        start_next();
        lock.lock();
        const bool works = is_listed_ && !(defers_starts_ && next_to_start());
        lock.unlock();
        if (works) note_problem({});
    } catch (const std::exception& error) {
        note_problem(error.what());
    }
    lock.lock();
    const Duration due = next_to_start() ? std::min(next_start_, next_poll_) : next_poll_;
    return std::clamp<Duration>(due - os::monotonic_now(), {}, 1h);
}

void Pool::note_problem(const std::string& problem) {
    {
        const std::scoped_lock lock(mutex_);
        if (!problem.empty()) {
            is_listed_ = false;
            poll_interval_ = std::min(2 * poll_interval_, settings_.poll);
            next_poll_ = os::monotonic_now() + poll_interval_;
        }
        const std::string earlier = std::exchange(problem_, one_line(problem));
        if (earlier == problem_) return;
        poll_soon();
    }
    callbacks_.notify(fmt::format("the pool '{}' {}", settings_.name,
                                  problem.empty() ? "works again" : "waits: " + one_line(problem)));
}

std::optional<AgentFailure> Pool::failure_in(const AgentStatus& listed, protocol::JobId job, const Entry& entry) const {
    if (listed.state == State::lost) return AgentFailure{job, AgentFailure::Kind::lost, one_line(listed.reason)};
    if (listed.state == State::failed) return AgentFailure{job, AgentFailure::Kind::failed, one_line(listed.reason)};
    const auto limit = backend_->time_to_connect();
    if (!limit || !entry.expected_since || os::monotonic_now() - *entry.expected_since <= *limit) return std::nullopt;
    return AgentFailure{job, AgentFailure::Kind::lost, "its agent has not connected within " + format_duration(*limit)};
}

std::vector<AgentFailure> Pool::note_statuses(const AgentStatuses& statuses) {
    const std::scoped_lock lock(mutex_);
    const Duration now = os::monotonic_now();
    std::map<std::string, Duration> present;
    for (const auto& [name, each] : statuses) {
        const auto known = present_.find(name);
        const bool has_ended = each.state == State::lost || each.state == State::failed;
        present[name] = known == present_.end() || has_ended ? now : known->second;
    }
    present_ = std::move(present);

    std::vector<AgentFailure> failures;
    for (auto& [job, entry] : held_) {
        const auto found = statuses.find(name_of(job));
        if (found == statuses.end()) {
            if (!entry.assignment)
                failures.push_back({job,
                                    entry.is_adopted ? AgentFailure::Kind::never_started : AgentFailure::Kind::lost,
                                    "it is gone"});
            continue;
        }
        const auto& [name, listed] = *found;
        entry = {.reason = one_line(listed.reason), .expected_since = entry.expected_since};
        present_[name] = never;
        if (auto failure = failure_in(listed, job, entry)) failures.push_back(std::move(*failure));
    }
    is_listed_ = true;
    if (problem_.empty()) poll_interval_ = std::min(2 * poll_interval_, settings_.poll);
    next_poll_ = held_.empty() && present_.empty() ? never : now + poll_interval_;
    return failures;
}

void Pool::stop_unwanted() {
    Strings names;
    {
        const std::scoped_lock lock(mutex_);
        const Duration now = os::monotonic_now();
        for (auto& [name, due] : present_) {
            if (due > now) continue;
            names.push_back(name);
            due = now + time_to_stop;
        }
    }
    if (!names.empty()) backend_->stop(names);
}

void Pool::start_next() {
    std::unique_lock lock(mutex_);
    const auto job = os::monotonic_now() >= next_start_ ? next_to_start() : std::nullopt;
    if (!job) return;
    const Request request{
        name_of(*job),
        *held_.at(*job).assignment,
        {{"CIORCH_SERVER", settings_.server_url}, {"CIORCH_POOL_AGENT", json::dump(settings_.agent)}}};
    present_[request.name] = never;
    held_.at(*job).expected_since = os::monotonic_now();
    next_start_ = os::monotonic_now() + settings_.pace;
    poll_soon();
    lock.unlock();
    std::optional<std::string> refusal;
    try {
        backend_->start(request);
    } catch (const TemporaryError&) {
        lock.lock();
        defers_starts_ = true;
        throw;
    } catch (const Error& error) {
        refusal = one_line(error.what());
    }
    lock.lock();
    defers_starts_ = false;
    if (const auto found = held_.find(*job); found != held_.end()) found->second.assignment.reset();
    lock.unlock();
    if (refusal) callbacks_.report({{*job, AgentFailure::Kind::failed, *refusal}});
}

Identity identity_in(const Path& folder) {
    const std::string id = os::read_or_write_once(folder / "id", [] { return os::random_hex(5); });
    return {fmt::format("ciorch-{}-", id), folder};
}

}  // namespace ciorch::pool
