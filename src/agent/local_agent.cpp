#include "ciorch/agent/local_agent.hpp"

namespace ciorch::agent {

void LocalAgent::send(protocol::JobId job, const protocol::Order& order) {
    const auto* cancel = std::get_if<protocol::Cancel>(&order);
    if (cancel == nullptr) {
        start(job, order);
        return;
    }
    const auto found = workers_.find(job);
    if (found == workers_.end() || found->second.channel.fd() < 0) return;
    Worker& worker = found->second;
    if (cancel->at_once) {
        worker.is_killed = true;
        launcher_.kill(worker.number);
    } else {
        worker.channel.send(order);
        worker.channel.flush();
    }
}

void LocalAgent::start(protocol::JobId job, const protocol::Order& assignment) {
    try {
        Launcher::Handle handle = launcher_.take_worker();
        protocol::Channel channel(std::move(handle.socket));
        channel.send(assignment);
        channel.flush();
        launcher_.prepare_worker();
        auto watch = loop_.watch(channel.fd(), [this, job] { receive(job); });
        workers_.emplace(job, Worker{std::move(channel), std::move(watch), handle.number});
    } catch (const Error& error) {
        const protocol::JobResult result{Conclusion::failure, error.what()};
        workers_.emplace(
            job, Worker{protocol::Channel(os::Fd()), loop_.after({}, [this, job, result] { end(job, result); })});
    }
}

void LocalAgent::receive(protocol::JobId job) {
    Worker& worker = workers_.at(job);
    const bool is_open = worker.channel.receive();
    while (const auto event = worker.channel.next_event()) {
        if (const auto* result = std::get_if<protocol::JobResult>(&*event)) {
            end(job, *result);
            return;
        }
        handler_(job, *event);
    }
    if (is_open) return;
    end(job, worker.is_killed ? protocol::JobResult{Conclusion::cancelled}
                              : protocol::JobResult{Conclusion::failure, "the job's worker process was killed"});
}

void LocalAgent::end(protocol::JobId job, const protocol::JobResult& result) {
    workers_.erase(job);
    handler_(job, result);
}

}  // namespace ciorch::agent
