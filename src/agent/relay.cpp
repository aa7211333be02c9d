#include "relay.hpp"

#include <array>

#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/local_socket.hpp"

#include "calls.hpp"

namespace ciorch::agent {

Relay::Relay(protocol::JobChannel& agent, const Path& inbox, protocol::JobStorage& storage,
             SupervisorServices& host_services)
    : agent_(agent), listener_(os::listen_at(call_socket(inbox))), storage_(storage), host_services_(host_services) {}

void Relay::watch(Duration interval, std::function<bool()> must_end) {
    interval_ = interval;
    must_end_ = std::move(must_end);
}

protocol::JobResult Relay::run(protocol::JobChannel& worker) {
    os::ProcessTree process_tree;
    for (Duration asked_at = os::monotonic_now();;) {
        if (interval_ && os::monotonic_now() - asked_at >= *interval_) {
            if (must_end_()) return {Conclusion::failure};
            asked_at = os::monotonic_now();
        }
        while (const auto order = agent_.next_order()) worker.send(*order);
        worker.flush();
        agent_.flush();
        const auto ready =
            os::wait_readable(std::array{agent_.fd(), worker.fd(), listener_.get(), process_tree.fd()}, interval_);
        if (ready[0] && !agent_.receive()) return {Conclusion::cancelled};
        if (auto result = ready[1] ? pass_events(worker) : std::nullopt) return std::move(*result);
        if (os::Fd connection = ready[2] ? os::accept_from(listener_.get()) : os::Fd())
            answer_call(os::LocalChannel(std::move(connection)), storage_, host_services_);
        if (ready[3]) process_tree.reap();
    }
}

std::optional<protocol::JobResult> Relay::pass_events(protocol::JobChannel& worker) {
    const bool is_open = worker.receive();
    while (const auto event = worker.next_event()) {
        // A worker is not trusted to report the environments, or a fault of the agent.
        if (const auto* result = std::get_if<protocol::JobResult>(&*event))
            return protocol::JobResult{result->conclusion, result->reason, result->outputs, {}, result->reports};
        // Only the supervisor may stop the job's clock, or tell what the job runs in.
        if (!std::holds_alternative<protocol::Waiting>(*event) && !std::holds_alternative<protocol::Platform>(*event))
            agent_.send(*event);
    }
    if (is_open) return std::nullopt;
    return protocol::JobResult{Conclusion::failure, "the job's worker process was killed"};
}

}  // namespace ciorch::agent
