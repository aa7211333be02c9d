#include "server_connection.hpp"

#include <condition_variable>
#include <mutex>
#include <random>

#include "ciorch/base/log.hpp"
#include "ciorch/protocol/fleet.hpp"

namespace ciorch::agent {

/// What the thread works with. It may outlive the connection while it waits for a connection that nobody wants any
/// more.
class ServerConnection::Reconnector {
public:
    Reconnector(os::EventLoop& loop, net::ClientOptions server, std::string_view path, Handlers handlers)
        : loop_(loop), client_(std::move(server)), path_(path), handlers_(std::move(handlers)) {}

    void run() {
        constexpr Duration shortest_pause{50};
        constexpr Duration longest_pause{3000};
        std::minstd_rand random(std::random_device{}());
        for (Duration pause = shortest_pause;; pause = std::min(2 * pause, longest_pause)) {
            const Duration began = os::monotonic_now();
            if (!try_once()) return;
            if (os::monotonic_now() - began > longest_pause) pause = shortest_pause;
            // Not all agents at the same moment.
            const Duration spread(
                std::uniform_int_distribution<Duration::rep>(pause.count() / 2, pause.count())(random));
            std::unique_lock lock(mutex_);
            if (changed_.wait_for(lock, spread, [this] { return is_ending_; })) return;
        }
    }

    /// Returns whether the thread is using the loop.
    bool end() {
        const std::scoped_lock lock(mutex_);
        is_ending_ = true;
        changed_.notify_one();
        return uses_loop_;
    }

private:
    /// False when it is not to try again.
    bool try_once() {
        std::shared_ptr<net::WebSocket> socket;
        std::string problem;
        bool is_final = false;
        try {
            auto opened = client_.open_socket(fmt::format("{}?protocol={}", path_, protocol::version));
            if (opened) {
                socket = std::move(*opened);
            } else {
                problem = opened.error().error_message();
                // A proxy may say anything while the server is away.
                is_final = has_connected_ ? opened.error().status == 401 || opened.error().status == 409
                                          : !opened.error().is_outage();
            }
        } catch (const net::Unreachable& error) {
            problem = error.what();
        } catch (const Error& error) {
            problem = error.what();
            is_final = !has_connected_;
        }
        {
            const std::scoped_lock lock(mutex_);
            if (is_ending_) return false;
            uses_loop_ = true;
        }
        if (socket) problem = receive_all(socket);
        loop_.call([&] { report_end(socket != nullptr, is_final, problem); });
        return !is_final;
    }

    /// Returns why the connection has ended.
    std::string receive_all(const std::shared_ptr<net::WebSocket>& socket) {
        has_connected_ = true;
        last_problem_.clear();
        try {
            loop_.call([&] { is_ending_ ? socket->close() : handlers_.connected(socket); });
            while (const auto message = socket->receive()) loop_.call([&] { handlers_.received(*message); });
            return "the connection has ended: " + socket->ending();
        } catch (const std::exception& error) {
            return fmt::format("the server is not understood: {}", error.what());
        }
    }

    void report_end(bool was_connected, bool is_final, const std::string& problem) {
        if (was_connected) handlers_.disconnected();
        if (is_final) {
            handlers_.refused(problem);
        } else if (!is_ending_ && problem != std::exchange(last_problem_, problem)) {
            log::warning("{}; trying again", problem);
        }
        const std::scoped_lock lock(mutex_);
        uses_loop_ = false;
    }

    os::EventLoop& loop_;
    net::Client client_;
    std::string path_;
    Handlers handlers_;
    bool has_connected_ = false;
    std::string last_problem_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool is_ending_ = false;
    bool uses_loop_ = false;
};

ServerConnection::ServerConnection(os::EventLoop& loop, net::ClientOptions server, std::string_view path,
                                   Handlers handlers)
    : loop_(loop),
      reconnector_(std::make_shared<Reconnector>(loop, std::move(server), path, std::move(handlers))),
      thread_([reconnector = reconnector_] { reconnector->run(); }) {}

ServerConnection::~ServerConnection() {
    if (!reconnector_->end()) {
        thread_.detach();
        return;
    }
    try {
        loop_.run_until([this] { return !reconnector_->end(); });
        thread_.join();
    } catch (const std::exception&) {
        thread_.detach();
    }
}

}  // namespace ciorch::agent
