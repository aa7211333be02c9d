#pragma once

#include "ciorch/os/executor.hpp"

namespace ciorch::os {

/// A fixed number of threads for work that blocks, and must not throw. Its queue stays short as long as each caller has
/// at most one piece of work in it, as connections and recurring tasks do.
class ThreadPool final : public Executor {
public:
    explicit ThreadPool(std::size_t threads);
    /// Waits for the work that has begun, and drops the rest.
    ~ThreadPool() override;

    void post(Callback work) override;

private:
    friend class RecurringTask;
    struct Threads;
    std::unique_ptr<Threads> threads_;
};

/// Does some work on a pool: at once, then when it is woken, and when the pause that the work returns has passed. It
/// never runs twice at a time, and takes no thread while it pauses.
class RecurringTask {
public:
    /// `work` must not throw, and `pool` must outlive the task.
    RecurringTask(ThreadPool& pool, std::function<Duration()> work);
    RecurringTask(const RecurringTask&) = delete;
    RecurringTask& operator=(const RecurringTask&) = delete;
    /// Waits for the work that is being done.
    ~RecurringTask();

    /// From any thread. Work that is being done is done once more.
    void wake();

private:
    class State;
    std::shared_ptr<State> state_;
};

}  // namespace ciorch::os
