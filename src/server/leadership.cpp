#include "ciorch/server/leadership.hpp"

#include <atomic>
#include <future>
#include <thread>

#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/thread_pool.hpp"
#include "ciorch/protocol/fleet.hpp"
#include "ciorch/store/bucket_access.hpp"

#include "counters.hpp"
#include "last_problem.hpp"
#include "repository_store.hpp"

namespace ciorch::server {
namespace {

Path lock_file(const store::Home& home) {
    return home.server() / "daemon.lock";
}

/// What would else show only when it takes over. Throws TemporaryError while there is nothing to check against.
void check_readiness(const store::Home& home, const Settings& settings) {
    const store::Storage storage(home, settings.storage, nullptr);
    const auto store = store::open_run_store(storage);
    store::Registry registry(storage);
    check_secret_key(registry, settings.secret_key_file.empty() ? home.secret_key() : settings.secret_key_file);
    const bool is_known = json::write(store::last_storage_settings(home)) == json::write(settings.storage);
    store::remember_storage(home, settings.storage, storage.id);
    if (is_known) return;  // a bucket that hangs must not keep it from taking over
    try {
        if (store::BucketAccess* bucket = store->blobs().bucket()) bucket->probe();
    } catch (const net::BucketError& error) {
        log::warning("{}", error.what());  // it may be back before it is needed
    }
}

/// Answers for a server that does not lead.
class Standby {
public:
    Standby(const store::Home& home, const Settings& settings, const net::Listener& listener)
        : home_(home),
          settings_(settings),
          remote_(os::duplicate(listener.socket.get()), settings.http, thread_, handler()) {}

    /// False when it is interrupted.
    bool await(store::LeaderLease& lease, const StandbyCallbacks& callbacks, const std::string& url) {
        // A wrong URL is to be told at once, but a database that has worked may be down for a while.
        bool has_worked = store::last_storage_settings(home_).database == settings_.storage.database;
        for (bool is_checked = false; !callbacks.is_interrupted();) {
            try {
                const Result<void> taken = lease.try_take();
                if (taken) return true;
                has_worked = has_leader_ = true;
                state_.set(fmt::format("{} leads", taken.error()));
                if (!is_checked) check_readiness(home_, settings_);
                is_checked = true;
            } catch (const TemporaryError& error) {
                if (!has_worked) throw;
                state_.set(error.what());
                std::this_thread::sleep_for(Duration(250));
            }
            if (local_) continue;
            os::remove_tree(home_.socket());
            local_.emplace(os::listen_at(home_.socket()), net::ServerOptions{.threads = 1}, thread_,
                           [this](const net::Request& request) {
                               // The leader runs the built-in agent's jobs again, so that agent is to end them.
                               if (request.path == protocol::fleet_path && has_leader_)
                                   throw net::Refusal(409, "another server has taken over");
                               return handler()(request);
                           });
            callbacks.on_waiting(url);
        }
        return false;
    }

private:
    static net::Handler handler() {
        return [](const net::Request& request) -> net::Response {
            if (request.path == "/healthz")
                return {.headers = {{"Content-Type", "application/json"}}, .body = "{\"status\":\"standby\"}\n"};
            if (request.path != "/metrics")
                throw net::Refusal(503,
                                   "this server is a standby; ask the one that leads, or try again in some seconds");
            Counters gauges;
            gauges.add("leader", {}, 0);
            return {.headers = {{"Content-Type", Counters::content_type}}, .body = gauges.text()};
        };
    }

    const store::Home& home_;
    const Settings& settings_;
    LastProblem state_{"standing by: ", ""};
    std::atomic<bool> has_leader_ = false;
    os::ThreadPool thread_{1};
    net::Server remote_;
    std::optional<net::Server> local_;
};

}  // namespace

os::Fd claim_state(const store::Home& home) {
    home.create();
    os::make_folders(home.server());
    os::make_private(home.server());
    os::append_to_file(lock_file(home), "");
    // is_served() holds it for a moment, and so may the child of a daemon that was just killed.
    for (int tries = 0; tries < 10; ++tries) {
        if (os::Fd lock = os::try_lock(lock_file(home), os::LockMode::exclusive)) return lock;
        std::this_thread::sleep_for(Duration(50));
    }
    throw Error("another 'ciorch serve' is running on {}; stop it, or set CIORCH_HOME", home.state.string());
}

bool is_served(const store::Home& home) {
    return os::exists(lock_file(home)) && !os::try_lock(lock_file(home), os::LockMode::shared);
}

std::optional<Leadership> await_leadership(const store::Home& home, const Settings& settings, os::EventLoop& loop,
                                           const StandbyCallbacks& callbacks) {
    os::Fd claim = claim_state(home);
    net::Listener listener = net::listen_on(settings.listen);
    const std::string url = fmt::format("http{}://{}:{}", settings.http.certificate.empty() ? "" : "s",
                                        settings.listen.substr(0, settings.listen.rfind(':')), listener.port);
    std::shared_ptr<store::LeaderLease> lease;
    if (!settings.storage.database.empty()) {
        lease = store::make_lease(
            settings.storage.database,
            {fmt::format("ciorch on {}:{}", os::host_name(), listener.port), settings.lease_time, callbacks.on_loss});
        std::packaged_task standing_by([&] { return Standby(home, settings, listener).await(*lease, callbacks, url); });
        loop.run_during([&] { standing_by(); });
        os::remove_tree(home.socket());
        if (!standing_by.get_future().get()) return std::nullopt;
    }
    return Leadership{std::move(claim), std::move(listener), url,
                      store::Storage(home, settings.storage, std::move(lease))};
}

store::Storage open_storage_alone(const store::Home& home, const store::StorageSettings& settings) {
    if (settings.database.empty()) return {home, settings, nullptr};
    auto lease = store::make_lease(settings.database, {.holder = "a command of ciorch on " + os::host_name()});
    if (const auto taken = lease->try_take(); !taken)
        throw Error("{} is using {}; stop it first, or ask it with --server", taken.error(), settings.describe());
    return {home, settings, std::move(lease)};
}

}  // namespace ciorch::server
