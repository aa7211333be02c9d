#include "ciorch/pool/pool.hpp"

#include <atomic>

#include "ciorch/os/event_loop.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;
using namespace std::chrono_literals;

namespace {

/// What the engine has, and what was asked of it.
struct FakeEngine {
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
    explicit FakeBackend(FakeEngine& engine) : engine_(engine) {}

    void start(const pool::Request& request) override {
        const std::scoped_lock lock(engine_.mutex);
        engine_.starts.push_back(os::monotonic_now());
        if (engine_.deferrals-- > 0) throw TemporaryError("no space left");
        engine_.jobs.push_back(request.name);
        if (engine_.lost_answers-- > 0) throw pool::Outage("timed out");
    }

    std::vector<pool::AgentStatus> list() override {
        const std::scoped_lock lock(engine_.mutex);
        ++engine_.lists;
        std::vector<pool::AgentStatus> all;
        all.reserve(engine_.jobs.size());
        for (const std::string& name : engine_.jobs) all.push_back({name});
        return all;
    }

    void stop(const Strings& names) override {
        const std::scoped_lock lock(engine_.mutex);
        std::erase_if(engine_.jobs, [&](const std::string& name) { return contains(names, name); });
    }

private:
    FakeEngine& engine_;
};

pool::Pool pool_on(FakeEngine& engine, const pool::Settings& settings) {
    return {settings,
            "p-",
            std::make_unique<FakeBackend>(engine),
            {[&](const auto& all) { engine.failures += all.size(); }, [&](const std::string&) { ++engine.messages; }}};
}

}  // namespace

TEST_CASE("a thousand jobs do not flood an engine") {
    const pool::Settings settings{.max = 100, .pace = 3ms};
    FakeEngine engine;
    pool::Pool pool = pool_on(engine, settings);
    pool.open({});
    for (protocol::JobId job = 0; job < 1000; ++job) pool.start(job, {});
    eventually([&] { return engine.size() == 100; });
    for (protocol::JobId job = 1000; job-- > 0;) pool.release(job, false);
    eventually([&] { return pool.remains().empty(); });
    pool.close();
    CHECK(engine.jobs.empty());
    CHECK(engine.starts.size() == 100);
    CHECK(engine.starts.back() - engine.starts.front() >= 90 * settings.pace);
    CHECK(engine.lists < 30);
}

TEST_CASE("a submission whose answer is lost is not made twice") {
    const pool::Settings settings{.pace = 1ms, .poll = 5ms};
    FakeEngine engine{.jobs = {"p-7", "p-8"}, .lost_answers = 2};
    pool::Pool pool = pool_on(engine, settings);
    pool.open({7});
    for (const protocol::JobId job : {1U, 2U, 3U}) pool.start(job, {});
    eventually([&] { return pool.awaited_by(3).contains("is starting"); });
    pool.close();
    CHECK(engine.jobs == Strings{"p-7", "p-1", "p-2", "p-3"});
    CHECK(engine.failures == 0);
}

TEST_CASE("an engine that puts starts off is not asked at full pace") {
    const pool::Settings settings{.pace = 1ms, .poll = 100ms};
    FakeEngine engine{.deferrals = 4};
    pool::Pool pool = pool_on(engine, settings);
    pool.open({});
    pool.start(1, {});
    eventually([&] { return engine.size() == 1 && engine.messages >= 2; });
    pool.close();
    CHECK(engine.starts.back() - engine.starts.front() >= 3 * settings.poll);
    CHECK(engine.messages == 2);
}
