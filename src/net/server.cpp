#include "ciorch/net/server.hpp"

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <limits>
#include <list>
#include <mutex>
#include <thread>

#include <unistd.h>

#include "ciorch/os/local_socket.hpp"

#include "connection.hpp"
#include "reply.hpp"

namespace ciorch::net {
namespace {

constexpr Duration parting_time = std::chrono::seconds(2);
/// Clients wait in the listener's queue for this long at a time while the process is out of descriptors.
constexpr Duration accept_pause = std::chrono::milliseconds(50);
constexpr std::size_t most_turned_away = 64;

/// A client that is being told 503, by the thread that accepts.
struct TurnedAway {
    /// Never waits. False when it is over.
    bool advance() {
        try {
            while (!unsent.empty()) {
                const auto count = channel->try_write(unsent);
                if (!count) return Clock::now() < deadline;
                if (unsent.erase(0, *count).empty()) channel->end_writing();
            }
            return channel->discard() != 0U && Clock::now() < deadline;
        } catch (const Broken&) {
            return false;
        }
    }

    std::shared_ptr<Channel> channel;
    std::string unsent;
    Deadline deadline = deadline_in(linger_time);
};

std::optional<Tls> tls_for(const ServerOptions& options) {
    if (options.certificate.empty() && options.key.empty()) return std::nullopt;
    return Tls::for_server(options.certificate, options.key);
}

}  // namespace

class Server::State {
public:
    State(os::Fd listener, ServerOptions options, Handler handler)
        : listener_(std::move(listener)),
          options_(std::move(options)),
          handler_(std::move(handler)),
          tls_(tls_for(options_)) {
        os::set_nonblocking(listener_.get());
        acceptor_ = std::thread([this] { accept_clients(); });
    }

    ~State() {
        stop_.raise();
        acceptor_.join();
        listener_.close();
        std::unique_lock guard(mutex_);
        has_ended_.wait_for(guard, parting_time, [&] { return serving_.empty(); });
        for (const Served& each : serving_) each.channel->cut();
        has_ended_.wait(guard, [&] { return serving_.empty(); });
        guard.unlock();
        if (last_ended_.joinable()) last_ended_.join();
    }

private:
    struct Served {
        std::shared_ptr<Channel> channel;
        std::thread thread;
    };

    void accept_clients() {
        while (true) {
            try {
                if (!await_clients()) return;
                std::erase_if(turned_away_, [](TurnedAway& each) { return !each.advance(); });
                if (os::Fd socket = os::accept_from(listener_.get())) {
                    admit(std::move(socket));
                } else if (errno != EAGAIN && errno != ECONNABORTED) {
                    std::this_thread::sleep_for(accept_pause);
                }
            } catch (const std::exception&) {
                std::this_thread::sleep_for(accept_pause);  // out of memory, which costs only that client
            }
        }
    }

    /// False when the server is ending.
    bool await_clients() {
        std::vector<pollfd> requests{stop_.request(), {listener_.get(), POLLIN, 0}};
        for (const auto& each : turned_away_)
            requests.push_back(each.channel->request(each.unsent.empty(), !each.unsent.empty()));
        poll_until(requests, turned_away_.empty() ? Deadline::max() : turned_away_.front().deadline);
        return requests.front().revents == 0;
    }

    void admit(os::Fd socket) {
        const auto channel = std::make_shared<Channel>(std::move(socket));
        if (tls_) channel->secure(tls_->accept());
        if (start_thread(channel)) return;
        Response refusal = error_response(503, "the server has too many connections");
        refusal.headers["Retry-After"] = "1";
        if (turned_away_.size() == most_turned_away) turned_away_.pop_front();
        turned_away_.push_back({channel, last_words(refusal)});
        if (!turned_away_.back().advance()) turned_away_.pop_back();
    }

    bool start_thread(const std::shared_ptr<Channel>& channel) {
        const std::scoped_lock guard(mutex_);
        if (serving_.size() >= options_.most_connections) return false;
        const auto served = serving_.insert(serving_.end(), {channel});
        try {
            served->thread = std::thread([this, served] {
                answer_requests(served->channel, options_, handler_, stop_, switchboard_);
                retire(served);
            });
            return true;
        } catch (const std::exception&) {
            serving_.erase(served);
            return false;
        }
    }

    /// Each thread joins the one that ended before it, so that joining the last waits for all.
    void retire(std::list<Served>::iterator served) {
        std::unique_lock guard(mutex_);
        std::thread previous = std::exchange(last_ended_, std::move(served->thread));
        serving_.erase(served);
        guard.unlock();
        has_ended_.notify_all();
        if (previous.joinable()) previous.join();
    }

    os::Fd listener_;
    ServerOptions options_;
    Handler handler_;
    std::optional<Tls> tls_;
    Flag stop_;
    Switchboard switchboard_;
    std::list<TurnedAway> turned_away_;
    std::mutex mutex_;
    std::condition_variable has_ended_;
    std::list<Served> serving_;
    std::thread last_ended_;
    std::thread acceptor_;
};

Server::Server(os::Fd listener, ServerOptions options, Handler handler)
    : state_(std::make_unique<State>(std::move(listener), std::move(options), std::move(handler))) {}

Server::~Server() = default;

void serve(const Listener& listener, const Handler& handler) {
    const Server server(os::duplicate(listener.socket.get()),
                        {.most_connections = std::numeric_limits<std::size_t>::max(),
                         .header_time = Duration::max(),
                         .idle_time = Duration::max(),
                         .reads_whole_bodies = true},
                        handler);
    while (true) pause();
}

}  // namespace ciorch::net
