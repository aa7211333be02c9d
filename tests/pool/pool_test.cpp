#include "ciorch/pool/pool.hpp"

#include <atomic>

#include "ciorch/os/event_loop.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;
using namespace std::chrono_literals;

namespace {

/// What the backend has, and what was asked of it.
struct FakeCluster {
    std::mutex mutex;
    Strings jobs;
    std::vector<Duration> starts;
    std::size_t lists = 0;
    /// So many submissions are taken, and their answers lost.
    int lost_answers = 0;
    /// So many are put off.
    int deferrals = 0;
    std::atomic<std::size_t> messages = 0;
    std::atomic<std::size_t> failures = 0;

    std::size_t size() {
        const std::scoped_lock lock(mutex);
        return jobs.size();
    }
};

class FakeBackend : public pool::PoolBackend {
public:
    explicit FakeBackend(FakeCluster& cluster) : cluster_(cluster) {}

    void start(const pool::Request& request) override {
        const std::scoped_lock lock(cluster_.mutex);
        cluster_.starts.push_back(os::monotonic_now());
        if (cluster_.deferrals-- > 0) throw TemporaryError("no space left");
        cluster_.jobs.push_back(request.name);
        if (cluster_.lost_answers-- > 0) throw pool::Outage("timed out");
    }

    pool::AgentStatuses list() override {
        const std::scoped_lock lock(cluster_.mutex);
        ++cluster_.lists;
        pool::AgentStatuses all;
        for (const std::string& name : cluster_.jobs) all[name] = {};
        return all;
    }

    void stop(const Strings& names) override {
        const std::scoped_lock lock(cluster_.mutex);
        std::erase_if(cluster_.jobs, [&](const std::string& name) { return contains(names, name); });
    }

private:
    FakeCluster& cluster_;
};

pool::Pool pool_on(FakeCluster& cluster, const pool::Settings& settings) {
    return {
        settings,
        "p-",
        std::make_unique<FakeBackend>(cluster),
        {[&](const auto& all) { cluster.failures += all.size(); }, [&](const std::string&) { ++cluster.messages; }}};
}

}  // namespace

TEST_CASE("a thousand jobs do not flood a backend") {
    const pool::Settings settings{.max = 100, .pace = 3ms};
    FakeCluster cluster;
    pool::Pool pool = pool_on(cluster, settings);
    pool.open({});
    for (protocol::JobId job = 0; job < 1000; ++job) pool.start(job, {});
    eventually([&] { return cluster.size() == 100; });
    for (protocol::JobId job = 1000; job-- > 0;) pool.release(job, false);
    eventually([&] { return pool.remains().empty(); });
    pool.close();
    CHECK(cluster.jobs.empty());
    CHECK(cluster.starts.size() == 100);
    CHECK(cluster.starts.back() - cluster.starts.front() >= 90 * settings.pace);
    CHECK(cluster.lists < 30);
}

TEST_CASE("a submission whose answer is lost is not made twice") {
    const pool::Settings settings{.pace = 1ms, .poll = 5ms};
    FakeCluster cluster{.jobs = {"p-7", "p-8"}, .lost_answers = 2};
    pool::Pool pool = pool_on(cluster, settings);
    pool.open({7});
    for (const protocol::JobId job : {1U, 2U, 3U}) pool.start(job, {});
    eventually([&] { return pool.awaited_by(3).contains("is starting"); });
    pool.close();
    CHECK(cluster.jobs == Strings{"p-7", "p-1", "p-2", "p-3"});
    CHECK(cluster.failures == 0);
}

TEST_CASE("a backend that puts starts off is not asked at full pace") {
    const pool::Settings settings{.pace = 1ms, .poll = 100ms};
    FakeCluster cluster{.deferrals = 4};
    pool::Pool pool = pool_on(cluster, settings);
    pool.open({});
    pool.start(1, {});
    eventually([&] { return cluster.size() == 1 && cluster.messages >= 2; });
    pool.close();
    CHECK(cluster.starts.back() - cluster.starts.front() >= 3 * settings.poll);
    CHECK(cluster.messages == 2);
}
