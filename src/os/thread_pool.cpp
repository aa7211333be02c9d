#include "ciorch/os/thread_pool.hpp"

#include <atomic>
#include <mutex>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

namespace ciorch::os {

struct ThreadPool::Threads : boost::asio::thread_pool {
    using thread_pool::thread_pool;
};

ThreadPool::ThreadPool(std::size_t threads) : threads_(std::make_unique<Threads>(threads)) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::post(Callback work) {
    boost::asio::post(threads_->get_executor(), std::move(work));
}

class RecurringTask::State : public std::enable_shared_from_this<State> {
public:
    State(boost::asio::thread_pool& pool, std::function<Duration()> work)
        : strand_(pool.get_executor()), timer_(pool), work_(std::move(work)) {}

    void wake() {
        if (!is_queued_.exchange(true)) boost::asio::post(strand_, [self = shared_from_this()] { self->run(); });
    }

    void end() {
        const std::scoped_lock lock(mutex_);
        work_ = nullptr;
    }

private:
    void run() {
        const std::scoped_lock lock(mutex_);
        is_queued_ = false;
        if (!work_) return;
        timer_.expires_after(work_());
        timer_.async_wait([weak = weak_from_this()](boost::system::error_code cancelled) {
            if (const auto self = weak.lock(); self && !cancelled) self->wake();
        });
    }

    boost::asio::strand<boost::asio::thread_pool::executor_type> strand_;
    std::atomic<bool> is_queued_ = false;
    std::mutex mutex_;
    boost::asio::steady_timer timer_;
    std::function<Duration()> work_;
};

RecurringTask::RecurringTask(ThreadPool& pool, std::function<Duration()> work)
    : state_(std::make_shared<State>(*pool.threads_, std::move(work))) {
    wake();
}

RecurringTask::~RecurringTask() {
    state_->end();
}

void RecurringTask::wake() {
    state_->wake();
}

}  // namespace ciorch::os
