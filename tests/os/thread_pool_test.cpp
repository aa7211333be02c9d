#include "ciorch/os/thread_pool.hpp"

#include <atomic>
#include <latch>
#include <mutex>
#include <set>
#include <thread>

#include "support/project.hpp"

using namespace ciorch;

TEST_CASE("a thread pool does all its work on no more than its threads") {
    std::mutex mutex;
    std::set<std::thread::id> threads;
    std::latch done(200);
    os::ThreadPool pool(3);
    for (int index = 0; index < 200; ++index) {
        pool.post([&] {
            const std::scoped_lock guard(mutex);
            threads.insert(std::this_thread::get_id());
            done.count_down();
        });
    }
    done.wait();
    const std::scoped_lock guard(mutex);
    CHECK(threads.size() <= 3);
    CHECK_FALSE(threads.contains(std::this_thread::get_id()));
}

TEST_CASE("a recurring task that is woken at work runs once more and never twice at a time") {
    std::atomic<int> begun = 0;
    std::atomic<int> ended = 0;
    std::latch may_end(1);
    os::ThreadPool pool(4);
    os::RecurringTask task(pool, [&]() -> Duration {
        ++begun;
        may_end.wait();
        ++ended;
        return std::chrono::hours(1);
    });
    test::eventually([&] { return begun == 1; });
    for (int index = 0; index < 10; ++index) task.wake();
    std::this_thread::sleep_for(Duration(50));
    CHECK(begun == 1);
    may_end.count_down();
    test::eventually([&] { return ended == 2; });
    std::this_thread::sleep_for(Duration(50));
    CHECK(begun == 2);
}

TEST_CASE("a recurring task runs again after its pause until it is destroyed") {
    std::atomic<int> count = 0;
    os::ThreadPool pool(1);
    {
        const os::RecurringTask task(pool, [&] {
            ++count;
            return Duration(1);
        });
        test::eventually([&] { return count >= 5; });
    }
    const int last = count;
    std::this_thread::sleep_for(Duration(50));
    CHECK(count == last);
}
