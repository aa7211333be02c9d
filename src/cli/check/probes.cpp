#include "probes.hpp"

#include <atomic>
#include <mutex>
#include <thread>

#include "ciorch/coordinator/action_cache.hpp"
#include "ciorch/git/git.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/net/client.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::cli {
namespace {

constexpr Duration probe_timeout = std::chrono::seconds(8);

/// `probe` throws for what is not to be had.
StringMap probe_all(const std::set<std::string>& wanted, const std::function<void(const std::string&)>& probe) {
    constexpr std::size_t most_threads = 16;
    const Strings names(wanted.begin(), wanted.end());
    StringMap problems;
    std::mutex mutex;
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t i = next++; i < names.size(); i = next++) {
            try {
                probe(names[i]);
            } catch (const std::exception& error) {
                const std::scoped_lock lock(mutex);
                problems[names[i]] = printable(error.what());
            }
        }
    };
    {
        std::vector<std::jthread> threads;
        while (threads.size() < std::min(names.size(), most_threads)) threads.emplace_back(work);
    }
    return problems;
}

}  // namespace

StringMap probe_hosts(const std::set<std::string>& hosts) {
    return probe_all(hosts, [](const std::string& host) {
        if (value_or_throw(net::parse_base_url(host)).address.is_numeric()) return;
        net::Client({.base_url = host, .timeout = probe_timeout}).send({"HEAD", "/"});
    });
}

StringMap probe_actions(const std::set<std::string>& actions, const ActionSource& source, const store::Home& home) {
    const StringMap variables = os::environment_variables();
    return probe_all(actions, [&](const std::string& action) {
        const std::string repository = action.substr(0, action.find('@'));
        const std::string ref = action.substr(action.find('@') + 1);
        if (coordinator::ActionCache(home.actions(), source.url, repository, {}).has(ref)) return;
        const std::string url = fmt::format("{}/{}", source.url, repository);
        git::Git git = git::Git(home.actions(), variables).with_time_limit(probe_timeout);
        if (!source.token.empty()) {
            const auto [key, value] = git::token_config(url, source.token);
            git = git.with_config(key, value);
        }
        // Only a fetch could tell whether it has a commit.
        const bool is_commit = git::is_commit_id(ref);
        if (!git::find_remote_ref(git, url, is_commit ? "HEAD" : ref) && !is_commit)
            throw Error("{} has no branch or tag '{}'", git::without_credentials(url), ref);
    });
}

}  // namespace ciorch::cli
