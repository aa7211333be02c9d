// Many agents in one process, which speak the real protocol and run nothing. Each has one slot.
//
//   simulated_agents URL CA_FILE TOKEN_FILE COUNT
//
// It prints a line when all are connected, and then one for each line that it has read and carried out:
//   hold N     waits until the agents hold N jobs
//   finish N   ends N jobs, the oldest first, and waits until as many others have come

#include <condition_variable>
#include <deque>
#include <iostream>
#include <mutex>
#include <thread>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/net/client.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/protocol/fleet.hpp"
#include "ciorch/protocol/frames.hpp"
#include "ciorch/schedule/machine.hpp"

namespace {

using namespace ciorch;
using Socket = std::shared_ptr<net::WebSocket>;

[[noreturn]] void give_up(std::string_view why) {
    std::cerr << why << '\n';
    std::_Exit(1);
}

void send(const Socket& socket, const protocol::AgentMessage& message) {
    socket->send(protocol::to_bytes(message));
}

class Agents {
public:
    void connect(const net::ClientOptions& server, std::size_t count) {
        net::Client client(server);
        const schedule::Machine machine{.architecture = "X64", .cpus = 8, .labels = {"self-hosted", "simulated"}};
        for (std::size_t index = 0; index < count; ++index) {
            const auto socket =
                client.open_socket(fmt::format("{}?protocol={}", protocol::fleet_path, protocol::version));
            if (!socket) give_up(socket.error().error_message());
            send(*socket, protocol::Hello{os::random_hex(32), fmt::format("agent-{}", index), json::encode(machine)});
            std::thread([this, its = *socket] { listen(its); }).detach();
        }
        await([&] { return welcomed_ == count; });
    }

    void hold(std::size_t count) {
        await([&] { return jobs_.size() >= count; });
    }

    void finish(std::size_t count) {
        std::unique_lock lock(mutex_);
        const std::size_t held = jobs_.size();
        for (; count > 0; --count) {
            changed_.wait(lock, [&] { return !jobs_.empty(); });
            const auto& [socket, job] = jobs_.front();
            protocol::StepReport step{.name = "step", .started_at = timestamp_now(), .finished_at = timestamp_now()};
            step.outcome = step.conclusion = Conclusion::success;
            send(socket,
                 protocol::Events{job, first_events, frames_of({step, protocol::JobResult{Conclusion::success}})});
            jobs_.pop_front();
        }
        lock.unlock();
        hold(held);
    }

private:
    static constexpr std::uint64_t first_events = 2;

    static std::string frames_of(const std::vector<protocol::JobEvent>& events) {
        std::string frames;
        for (const auto& event : events) frames += protocol::frame_of(event);
        return frames;
    }

    void await(const std::function<bool()>& condition) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, condition);
    }

    void listen(const Socket& socket) {
        while (const auto bytes = socket->receive()) {
            const protocol::ServerMessage message = protocol::read_server_message(*bytes);
            if (const auto* disconnect_notice = std::get_if<protocol::DisconnectNotice>(&message))
                give_up(disconnect_notice->reason);
            if (std::holds_alternative<protocol::Stored>(message)) continue;
            const std::scoped_lock lock(mutex_);
            if (std::holds_alternative<protocol::Welcome>(message)) ++welcomed_;
            if (const auto* order = std::get_if<protocol::JobOrder>(&message)) {
                const protocol::StepReport step{.name = "step", .started_at = timestamp_now()};
                send(socket, protocol::Events{order->job, 0, frames_of({step, protocol::LogChunk{"a line\n"}})});
                jobs_.emplace_back(socket, order->job);
            }
            changed_.notify_one();
        }
        give_up("an agent is cut off: " + socket->ending());
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t welcomed_ = 0;
    std::deque<std::pair<Socket, protocol::JobId>> jobs_;
};

}  // namespace

int main(int count, char** words) {
    Agents agents;
    try {
        if (count != 5) throw Error("usage: simulated_agents URL CA_FILE TOKEN_FILE COUNT");
        os::prepare_process();
        const std::string token = value_or_throw(os::read_file(words[3]));
        agents.connect({words[1], words[2], {{"Authorization", fmt::format("Bearer {}", trim(token))}}},
                       value_or_throw(parse_count(words[4])));
        std::string verb = "connect";
        for (std::size_t jobs = 0; std::cout << verb << " is done\n" << std::flush && std::cin >> verb >> jobs;)
            verb == "hold" ? agents.hold(jobs) : agents.finish(jobs);
    } catch (const std::exception& error) {
        give_up(error.what());
    }
    std::_Exit(0);  // the agents' threads are still there
}
