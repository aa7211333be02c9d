#include "ciorch/agent/local_agent.hpp"

namespace ciorch::agent {

void LocalAgent::send(protocol::JobId job, const protocol::Order& order) {
    const auto* cancel = std::get_if<protocol::Cancel>(&order);
    if (cancel == nullptr) {
        start(job, order);
        return;
    }
    const auto found = keepers_.find(job);
    if (found == keepers_.end() || found->second.channel.fd() < 0) return;
    Keeper& keeper = found->second;
    if (cancel->at_once) {
        keeper.is_killed = true;
        launcher_.kill(keeper.number);
    } else {
        keeper.channel.send(order);
        keeper.channel.flush();
    }
}

void LocalAgent::set_paused(protocol::JobId job, bool is_paused) {
    const auto found = keepers_.find(job);
    if (found == keepers_.end() || found->second.channel.fd() < 0) return;
    Keeper& keeper = found->second;
    if (is_paused) {
        keeper.watch.reset();
    } else if (!keeper.watch) {
        keeper.watch = loop_.watch(keeper.channel.fd(), [this, job] { receive(job); });
    }
}

void LocalAgent::start(protocol::JobId job, const protocol::Order& assignment) {
    try {
        Launcher::Handle handle = launcher_.take_keeper();
        protocol::Channel channel(std::move(handle.socket));
        channel.send(assignment);
        channel.flush();
        launcher_.prepare_keeper();
        auto watch = loop_.watch(channel.fd(), [this, job] { receive(job); });
        keepers_.emplace(job, Keeper{std::move(channel), std::move(watch), handle.number});
    } catch (const Error& error) {
        const protocol::JobResult result{Conclusion::failure, error.what()};
        keepers_.emplace(
            job, Keeper{protocol::Channel(os::Fd()), loop_.after({}, [this, job, result] { end(job, result); })});
    }
}

void LocalAgent::receive(protocol::JobId job) {
    Keeper& keeper = keepers_.at(job);
    const bool is_open = keeper.channel.receive();
    while (const auto event = keeper.channel.next_event()) {
        if (const auto* result = std::get_if<protocol::JobResult>(&*event)) {
            end(job, *result);
            return;
        }
        handler_(job, *event);
    }
    if (is_open) return;
    end(job, keeper.is_killed ? protocol::JobResult{Conclusion::cancelled}
                              : protocol::JobResult{Conclusion::failure, "the job's worker process was killed"});
}

void LocalAgent::end(protocol::JobId job, const protocol::JobResult& result) {
    keepers_.erase(job);
    handler_(job, result);
}

}  // namespace ciorch::agent
