#include "ciorch/server/daemon.hpp"

#include <algorithm>

#include "ciorch/base/log.hpp"
#include "ciorch/os/local_socket.hpp"

#include "api/routes.hpp"
#include "fleet/pools.hpp"
#include "retention.hpp"
#include "run_event_broadcaster.hpp"

namespace ciorch::server {

struct Daemon::Parts {
    Parts(Leadership held, Settings given, os::EventLoop& its_loop, const Clock& clock)
        : settings(std::move(given)),
          loop(its_loop),
          leadership(std::move(held)),
          repos(leadership.storage, settings.secret_key_file, clock),
          store(store::open_run_store(leadership.storage, clock, daemon_busy_time)) {}

    void open() {
        store::remember_storage(home, settings.storage, leadership.storage.id);
        if (settings.public_url.empty()) settings.public_url = leadership.url;
        if (store::BucketAccess* access = store->blobs().bucket()) bucket.emplace(*access, settings, store->clock());
        notifier.start();
        for (const coordinator::AgentName& name : coordinator->runs().adopt(starter.open_unfinished())) {
            const auto is_it = [&](const pool::Settings& each) { return name.id == coordinator::pool_id(each.name); };
            if (std::ranges::none_of(settings.pools, is_it)) fleet.expect(name);
        }
        for (const Repository& each : repos.registry.list<Repository>()) workers.refresh(each.name);
        tokens.open(coordinator->agents());
        app_sync.start();
        people.start(executors.git);
        remote.emplace(std::move(leadership.listener.socket), settings.http, executors.reads,
                       [this](const net::Request& request) { return answer(api, request, false); });
        os::remove_tree(home.socket());
        local.emplace(os::listen_at(home.socket()),
                      net::ServerOptions{.socket_silence = settings.http.socket_silence, .threads = 1}, executors.reads,
                      [this](const net::Request& request) { return answer(api, request, true); });
        pools.open(settings, home.server() / "pools",
                   {leadership.storage.id, leadership.storage.lease ? &repos.registry : nullptr});
        retention.emplace(executors.blobs, [this] {
            try {
                apply_retention(settings, repos, *store);
            } catch (const std::exception& error) {
                log::error("retention has failed: {}", error.what());
            }
            return std::clamp<Duration>(settings.run_retention, std::chrono::seconds(1), std::chrono::hours(1));
        });
    }

    /// The threads may be waiting for the loop.
    void close() {
        loop.run_during([&] {
            remote.reset();
            local.reset();
            app_sync.stop();
            people.stop();
            workers.clear();
            pools.stop();
            retention.reset();
            client.save();
        });
        os::remove_tree(home.socket());
    }

    Settings settings;
    os::EventLoop& loop;
    Leadership leadership;
    const store::Home& home = leadership.storage.home;
    RepositoryStore repos;
    std::unique_ptr<store::RunStore> store;
    std::optional<BucketUpkeep> bucket;
    Executors executors;
    WebhookWriter webhooks{repos.registry};
    LogIndexes logs;
    Counters counters;
    RunFeed feed;
    JobRefs job_refs{repos.clock};
    CheckBudget check_budget{repos.clock, settings.checks_in_a_minute};
    Notifier notifier{settings, repos, *store};
    JobTokens tokens{settings, repos, loop};
    People people{settings, repos, [this] { feed.wake_all(); }};
    // These five refer to each other, and none uses another before open().
    RepositoryWorkers workers{
        {settings, repos, *store, starter, counters, executors, job_refs, check_budget, notifier}};
    RunEventBroadcaster broadcaster{counters, workers, feed, job_refs, notifier};
    std::unique_ptr<coordinator::Coordinator> coordinator =
        coordinator::make_coordinator({*store, loop, executors.store, broadcaster, settings.wait_limits, &tokens});
    CoordinatorClient client{loop, *coordinator};
    RunStarter starter{settings, repos, *store, client, broadcaster};
    Pools pools{loop, *coordinator};
    Fleet fleet{loop, store->clock(), *coordinator, counters, settings.agent_timeout};
    DaemonServices services{settings, *store,   client,    starter, fleet,    workers, feed,     logs,
                            webhooks, counters, executors, tokens,  app_sync, people,  notifier, bucket};
    Api api{repos, &services};
    AppSync app_sync{api, executors.git};
    std::optional<net::Server> remote;
    std::optional<net::Server> local;
    std::optional<os::RecurringTask> retention;
};

Daemon::Daemon(Leadership leadership, Settings settings, os::EventLoop& loop, const Clock& clock)
    : parts_(std::make_unique<Parts>(std::move(leadership), std::move(settings), loop, clock)) {
    try {
        parts_->open();
    } catch (const std::exception&) {
        parts_->close();
        throw;
    }
}

Daemon::~Daemon() {
    try {
        parts_->close();
    } catch (const std::exception&) {
        std::terminate();  // its threads still use it, and the next daemon goes on as after a crash
    }
}

const std::string& Daemon::url() const {
    return parts_->leadership.url;
}

std::optional<std::string> Daemon::invite() {
    const auto code = invite_administrator(parts_->api);
    if (!code) return std::nullopt;
    return fmt::format("{}/sign-in#{}", parts_->settings.public_url, *code);
}

void Daemon::wind_down() {
    parts_->fleet.wind_down();
    parts_->pools.wind_down();
}

}  // namespace ciorch::server
