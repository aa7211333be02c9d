#include "ciorch/net/server.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>

#include "ciorch/os/local_socket.hpp"

#include "connection.hpp"

namespace ciorch::net {
namespace {

constexpr Duration time_to_finish = std::chrono::seconds(2);
/// Clients wait in the listener's queue for this long at a time while the process is out of descriptors.
constexpr Duration accept_pause{50};
/// Of the clients that are being told 503. Any further one is closed at once.
constexpr std::size_t most_refused = 256;

/// A thread with the connections that it serves, which therefore need no locks.
struct IoThread {
    std::shared_ptr<asio::io_context> context = std::make_shared<asio::io_context>(1);
    /// Takes the context's descriptors now, where running out of them can be reported.
    asio::steady_timer timer{*context};
    std::list<std::weak_ptr<Connection>> connections;
    asio::executor_work_guard<asio::io_context::executor_type> keep_running{context->get_executor()};
    std::jthread thread{[this] { context->run(); }};

    ~IoThread() { context->stop(); }
};

/// Calls `release` when its last copy is dropped.
std::shared_ptr<void> token(std::function<void()> release) {
    static char unused = 0;
    return {&unused, [release = std::move(release)](void*) { release(); }};
}

}  // namespace

class Server::State {
public:
    State(os::Fd listener, Connection::Service service) : service_(std::move(service)) {
        const ServerOptions& options = service_.options;
        if (!options.certificate.empty() || !options.key.empty())
            tls_ = make_tls_context(options.certificate, options.key);
        threads_.resize(options.threads);
        listener_.emplace(*threads_.front().context, asio::generic::stream_protocol(AF_UNSPEC, 0),
                          static_cast<NativeSocket>(listener.release()));
        listener_->non_blocking(true);
        on_thread(threads_.front(), [this] { await_clients(); });
    }

    // NOLINTNEXTLINE(bugprone-exception-escape): its threads still use it, so a failure must end the process
    ~State() {
        on_thread(threads_.front(), [this] {
            listener_.reset();
            call_each_connection(&Connection::stop);
        });
        std::unique_lock lock(mutex_);
        if (has_changed_.wait_for(lock, time_to_finish, [&] { return pending_ == 0; })) return;
        lock.unlock();
        call_each_connection(&Connection::abort);
        lock.lock();
        has_changed_.wait(lock, [&] { return pending_ == 0; });
    }

private:
    /// The destructor waits until it is dropped.
    std::shared_ptr<void> pending_work() {
        const std::scoped_lock lock(mutex_);
        ++pending_;
        return token([this] {
            const std::scoped_lock ending(mutex_);
            if (--pending_ == 0) has_changed_.notify_all();
        });
    }

    void on_thread(IoThread& thread, MoveOnlyFunction<> work) {
        asio::post(*thread.context, [work = std::move(work), pending = pending_work()]() mutable { work(); });
    }

    void call_each_connection(void (Connection::*order)()) {
        for (IoThread& thread : threads_) {
            on_thread(thread, [&thread, order] {
                for (const auto& each : std::list(thread.connections)) {
                    if (const auto connection = each.lock()) (*connection.*order)();
                }
            });
        }
    }

    void await_clients() {
        if (!listener_) return;
        listener_->async_wait(Socket::wait_read, [this](error_code cancelled) {
            if (cancelled || !listener_) return;
            while (os::Fd socket = os::accept_from(static_cast<int>(listener_->native_handle())))
                admit(std::move(socket));
            if (errno == EAGAIN) {
                await_clients();
                return;
            }
            asio::steady_timer& timer = threads_.front().timer;
            timer.expires_after(accept_pause);
            timer.async_wait([this](error_code) { await_clients(); });
        });
    }

    void admit(os::Fd socket) {
        const bool has_room = served_ < service_.options.most_connections;
        if (!has_room && refused_ >= most_refused) return;
        IoThread& thread = threads_[++accepted_ % threads_.size()];
        std::atomic<std::size_t>& count = has_room ? served_ : refused_;
        ++count;
        on_thread(thread,
                  [this, &thread, has_room, slot = token([&count] { --count; }), socket = std::move(socket)]() mutable {
                      try {
                          serve(thread, std::move(socket), has_room ? slot : nullptr, has_room ? nullptr : slot);
                      } catch (const std::exception&) {
                          return;  // out of memory, which costs only this client
                      }
                  });
    }

    void serve(IoThread& thread, os::Fd fd, std::shared_ptr<void> slot, std::shared_ptr<void> refusal) {
        auto transport = make_transport(*thread.context, std::move(fd), tls_.get());
        const auto place = thread.connections.emplace(thread.connections.end());
        auto presence = token([this, &thread, place, pending = pending_work(), refusal = std::move(refusal)] {
            on_thread(thread, [&thread, place] { thread.connections.erase(place); });
        });
        *place =
            Connection::start(thread.context, std::move(transport), service_, std::move(slot), std::move(presence));
    }

    Connection::Service service_;
    std::shared_ptr<SSL_CTX> tls_;
    std::atomic<std::size_t> served_ = 0;
    std::atomic<std::size_t> refused_ = 0;
    std::size_t accepted_ = 0;
    std::mutex mutex_;
    std::condition_variable has_changed_;
    std::size_t pending_ = 0;
    std::optional<Socket> listener_;
    std::deque<IoThread> threads_;
};

Server::Server(os::Fd listener, ServerOptions options, os::Executor& executor, Handler handler)
    : state_(std::make_unique<State>(std::move(listener),
                                     Connection::Service{std::move(options), executor, std::move(handler)})) {}

Server::~Server() = default;

Listener listen_on(std::string_view address) {
    using asio::ip::tcp;
    try {
        const Address wanted = value_or_throw(parse_address(address));
        asio::io_context context;
        const auto found =
            tcp::resolver(context).resolve(wanted.host, std::to_string(wanted.port), tcp::resolver::numeric_service);
        // IPv4 when the host has both kinds, as `localhost` does.
        const auto v4 = std::ranges::find_if(found, [](const auto& each) { return each.endpoint().address().is_v4(); });
        tcp::acceptor acceptor(context, (v4 == found.end() ? found.begin() : v4)->endpoint());
        return {os::duplicate(acceptor.native_handle()), acceptor.local_endpoint().port()};
    } catch (const boost::system::system_error& error) {
        throw Error("cannot listen on '{}': {}", printable(address), error.code().message());
    } catch (const Error& error) {
        throw Error("cannot listen on '{}': {}", printable(address), error.what());
    }
}

Listener listen_on_loopback() {
    return listen_on("127.0.0.1:0");
}

}  // namespace ciorch::net
