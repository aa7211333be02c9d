#include "ciorch/server/daemon.hpp"

#include <algorithm>
#include <thread>

#include "ciorch/os/local_socket.hpp"

#include "api/routes.hpp"
#include "api/sessions.hpp"
#include "fleet/pools.hpp"
#include "retention.hpp"
#include "triggers/launches.hpp"

namespace ciorch::server {
namespace {

Path lock_file(const store::Home& home) {
    return home.server() / "daemon.lock";
}

os::Fd claim_state(const store::Home& home) {
    home.create();
    os::make_folders(home.server());
    os::append_to_file(lock_file(home), "");
    // is_served() holds it for a moment, and so may the child of a daemon that was just killed.
    for (int tries = 0; tries < 10; ++tries) {
        if (os::Fd lock = os::try_lock(lock_file(home), os::LockMode::exclusive)) return lock;
        std::this_thread::sleep_for(Duration(50));
    }
    throw Error("another 'ciorch serve' is running on {}; stop it, or set CIORCH_HOME", home.state.string());
}

/// Tells the other threads what the coordinator has done.
class Herald : public coordinator::Observer {
public:
    Herald(const Tell& tell, Counters& counters, Stations& stations, Changes& changes)
        : tell_(tell), counters_(counters), stations_(stations), changes_(changes) {}

    void warn(const std::string& message) override { tell_(message); }

    void run_saved(const store::RunRecord& run) override {
        const Progress now{run.status, !run.approved_by.empty(),
                           std::ranges::count_if(run.jobs, [](const auto& job) { return job.conclusion.has_value(); })};
        const auto [known, is_new] = progress_.try_emplace(run.id, now);
        const Progress before = std::exchange(known->second, now);
        if (is_new || before != now) stations_.note_run(run, is_new || before.status != now.status);
        if (run.status == Status::completed) progress_.erase(known);
        changes_.note(run.id);
    }

    void run_finished(const store::RunRecord& run, const coordinator::Cells& cells,
                      const std::string& /*misuse*/) override {
        const auto labels = [&](std::optional<Conclusion> conclusion) {
            return StringMap{{"repository", run.provenance.repository},
                             {"conclusion", std::string(name_of(conclusion.value_or(Conclusion::cancelled)))}};
        };
        counters_.add("runs_total", labels(run.conclusion));
        for (const store::CellRecord& cell : cells) {
            if (cell.is_kept) continue;
            counters_.add("jobs_total", labels(cell.conclusion));
            if (cell.started_at == 0) continue;
            const StringMap owner{{"repository", run.provenance.repository}};
            counters_.add("job_queue_seconds_total", owner,
                          static_cast<double>(std::max<Timestamp>(cell.started_at - cell.queued_at, 0)) / 1000);
            counters_.add("job_run_seconds_total", owner,
                          static_cast<double>(std::max<Timestamp>(cell.finished_at - cell.started_at, 0)) / 1000);
        }
    }

private:
    struct Progress {
        Status status;
        bool is_approved;
        std::ptrdiff_t ended_jobs;

        bool operator==(const Progress&) const = default;
    };

    const Tell& tell_;
    Counters& counters_;
    Stations& stations_;
    Changes& changes_;
    std::map<store::RunId, Progress> progress_;
};

}  // namespace

struct Daemon::Parts {
    Parts(const store::Home& home, Settings given, os::EventLoop& its_loop, Tell teller)
        : settings(std::move(given)),
          tell(std::move(teller)),
          loop(its_loop),
          claim(claim_state(home)),
          listener(net::listen_on(settings.listen)),
          catalog(home, settings.secret_key_file),
          store(home),
          history(home),
          inbox(home) {}

    void open() {
        const std::string host = settings.listen.substr(0, settings.listen.rfind(':'));
        url = fmt::format("http{}://{}:{}", settings.http.certificate.empty() ? "" : "s", host, listener.port);
        if (settings.public_url.empty()) settings.public_url = url;
        remote.emplace(std::move(listener.socket), settings.http,
                       [this](const net::Request& request) { return answer(api, request, false); });
        os::remove_tree(store.home().socket());
        local.emplace(os::listen_at(store.home().socket()),
                      net::ServerOptions{.socket_silence = settings.http.socket_silence},
                      [this](const net::Request& request) { return answer(api, request, true); });
        pools.open(core, store.home().server() / "pools");
        stations.refresh(core);
        retention.emplace(background, [this] {
            try {
                apply_retention(core);
            } catch (const std::exception& error) {
                tell(fmt::format("retention has failed: {}", error.what()));
            }
            return std::clamp<Duration>(settings.run_retention, std::chrono::seconds(1), std::chrono::hours(1));
        });
    }

    /// The threads may be waiting for the loop.
    void close() {
        core.loop.run_during([&] {
            remote.reset();
            local.reset();
            stations.clear();
            pools.stop();
            retention.reset();
        });
        coordinator->save();
        os::remove_tree(store.home().socket());
    }

    Settings settings;
    Tell tell;
    os::EventLoop& loop;
    os::Fd claim;
    net::Listener listener;
    Catalog catalog;
    store::Store store;
    store::Store history;
    Inbox inbox;
    LogIndexes logs;
    Counters counters;
    Changes changes;
    Stations stations;
    Herald herald{tell, counters, stations, changes};
    std::unique_ptr<coordinator::Coordinator> coordinator =
        coordinator::make_coordinator(store, loop, herald, settings.patience);
    Core core{settings, catalog, store, counters, tell, loop, *coordinator, herald};
    Pools pools;
    Fleet fleet{core, without_pools(adopt_runs(core), settings)};
    Live live{core, fleet, stations, changes, history, logs, inbox};
    Api api{catalog, &live};
    std::string url;
    std::optional<net::Server> remote;
    std::optional<net::Server> local;
    os::ThreadPool background{1};
    std::optional<os::RecurringTask> retention;
};

Daemon::Daemon(const store::Home& home, Settings settings, os::EventLoop& loop, Tell tell)
    : parts_(std::make_unique<Parts>(home, std::move(settings), loop, std::move(tell))) {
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
    return parts_->url;
}

std::optional<std::string> Daemon::invite() {
    const auto code = invite_administrator(parts_->catalog.registry);
    if (!code) return std::nullopt;
    return fmt::format("{}/sign-in#{}", parts_->settings.public_url, *code);
}

void Daemon::wind_down() {
    parts_->fleet.wind_down();
    parts_->pools.wind_down();
}

bool is_served(const store::Home& home) {
    return os::exists(lock_file(home)) && !os::try_lock(lock_file(home), os::LockMode::shared);
}

}  // namespace ciorch::server
