#include "switchboard.hpp"

#include <list>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace ciorch::net {
namespace {

namespace asio = boost::asio;
using Descriptor = asio::posix::stream_descriptor;

/// One socket on an operator's thread. What it waits for keeps it alive.
class Extension : public std::enable_shared_from_this<Extension> {
public:
    Extension(asio::io_context& context, std::shared_ptr<SocketPump> socket, SocketListener listener)
        : socket_(std::move(socket)), listener_(std::move(listener)), line_(context), wake_(context), timer_(context) {}

    void close(std::string reason) { socket_->begin_closing(std::move(reason)); }

    /// A busy socket gets one turn, and then the others get theirs.
    void take_turn() {
        if (socket_->has_ended()) return;
        SocketPump::Turn turn = socket_->take_turn();
        try {
            if (turn.message) listener_.received(std::move(*turn.message));
            if (turn.is_idle) await();
        } catch (const std::exception& error) {
            close(error.what());
            turn.is_idle = false;
        }
        if (socket_->has_ended()) {
            end();
        } else if (!turn.is_idle && !std::exchange(is_posted_, true)) {
            asio::post(timer_.get_executor(), [next = resumption(is_posted_)] { next({}); });
        }
    }

    /// Called once it has ended.
    std::function<void()> on_end;

private:
    std::function<void(boost::system::error_code)> resumption(bool& is_awaited) {
        return [self = shared_from_this(), &is_awaited](boost::system::error_code) {
            is_awaited = false;
            self->take_turn();
        };
    }

    void await() {
        const auto [line, wake] = socket_->requests();
        if (!line_.is_open()) line_.assign(line.fd);
        if (!wake_.is_open()) wake_.assign(wake.fd);
        if ((line.events & POLLIN) != 0 && !std::exchange(is_reading_, true))
            line_.async_wait(Descriptor::wait_read, resumption(is_reading_));
        if ((line.events & POLLOUT) != 0 && !std::exchange(is_writing_, true))
            line_.async_wait(Descriptor::wait_write, resumption(is_writing_));
        if (!std::exchange(is_waking_, true)) wake_.async_wait(Descriptor::wait_read, resumption(is_waking_));
        if (!std::exchange(is_timing_, true)) {
            timer_.expires_at(socket_->due());
            timer_.async_wait(resumption(is_timing_));
        } else if (socket_->due() < timer_.expiry()) {
            timer_.cancel();  // which gives it another turn
        }
    }

    void end() {
        line_.release();
        wake_.release();
        timer_.cancel();
        line_owner_.reset();
        try {
            listener_.ended(socket_->ending());
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
        }
        listener_ = {};
        on_end();
    }

    std::shared_ptr<SocketPump> socket_;
    /// Or the descriptor's number could be another's by the time that `line_` lets go of it.
    std::shared_ptr<Channel> line_owner_ = socket_->channel();
    SocketListener listener_;
    Descriptor line_;
    Descriptor wake_;
    asio::steady_timer timer_;
    bool is_posted_ = false;
    bool is_reading_ = false;
    bool is_writing_ = false;
    bool is_waking_ = false;
    bool is_timing_ = false;
};

}  // namespace

class Switchboard::Operator {
public:
    void add(std::shared_ptr<SocketPump> socket, SocketListener listener) {
        asio::post(context_, [this,
                              added = std::make_shared<Extension>(context_, std::move(socket), std::move(listener))] {
            added->on_end = [this, place = extensions_.insert(extensions_.end(), added)] { extensions_.erase(place); };
            added->take_turn();
        });
    }

    /// Its thread ends with the last socket.
    void close() {
        asio::post(context_, [this] {
            for (const auto& each : extensions_) each->close("the server is ending");
            keep_running_.reset();
        });
    }

private:
    asio::io_context context_{1};
    /// Takes the context's descriptors now, where running out of them can be reported.
    asio::steady_timer first_user_{context_};
    asio::executor_work_guard<asio::io_context::executor_type> keep_running_{context_.get_executor()};
    std::list<std::shared_ptr<Extension>> extensions_;
    std::jthread thread_{[this] { context_.run(); }};
};

Switchboard::Switchboard() = default;

Switchboard::~Switchboard() {
    try {
        for (const auto& each : operators_) each->close();
    } catch (const std::exception&) {
        std::terminate();  // a thread would be waited for in vain
    }
}

void Switchboard::add(std::shared_ptr<SocketPump> socket, SocketListener listener) {
    // Enough to decrypt and parse while a listener waits for another thread.
    constexpr std::size_t most_operators = 4;
    const std::scoped_lock lock(mutex_);
    const std::size_t index = added_ % most_operators;
    if (index == operators_.size()) operators_.push_back(std::make_unique<Operator>());
    operators_[index]->add(std::move(socket), std::move(listener));
    ++added_;
}

}  // namespace ciorch::net
