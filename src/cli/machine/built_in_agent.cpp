// In the server's folder, agent.json has its settings and agent.log its messages. agent.lock is its standard output,
// and so is locked while it lives. agent.pid holds its process id and its fingerprint, or "draining".

#include "built_in_agent.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/base/log.hpp"
#include "ciorch/environment/storage_credentials.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/shared_library.hpp"
#include "ciorch/store/record_file.hpp"

namespace ciorch::cli {

BuiltInAgent::BuiltInAgent(store::Home home, const std::optional<AgentSettings>& settings, os::EventLoop& loop)
    : home_(std::move(home)), loop_(loop) {
    os::append_to_file(file(".lock"), "");
    if (settings) {
        store::write_record(file(".json"), *settings);
        fingerprint_ =
            sha256_hex(fmt::format("{} {}", json::write(*settings), os::modified_at(os::own_program_files().program)));
    }
    const Strings words = split(os::read_file(file(".pid")).value_or(""), ' ');
    if (is_running() && words.back() != fingerprint_ && words.back() != "draining") {
        log::info("the built-in agent of the last server has other settings, and drains first");
        signal();
        os::replace_file(file(".pid"), words.front() + " draining");
    }
    restart_if_ended();
}

Path BuiltInAgent::file(const char* extension) const {
    return home_.server() / fmt::format("agent{}", extension);
}

bool BuiltInAgent::is_running() const {
    return !os::try_lock(file(".lock"), os::LockMode::exclusive);
}

void BuiltInAgent::signal() const {
    const auto pid = parse_count(split(os::read_file(file(".pid")).value_or(""), ' ').front());
    if (pid && *pid > 1 && is_running()) os::signal_process(static_cast<os::Pid>(*pid), os::Signal::terminate);
}

void BuiltInAgent::stop() {
    timer_.reset();
    signal();
}

void BuiltInAgent::restart_if_ended() {
    if (fingerprint_.empty()) return;
    timer_ = loop_.after(std::chrono::seconds(1), [this] { restart_if_ended(); });
    const os::FileLock lock = os::try_lock(file(".lock"), os::LockMode::exclusive);
    if (!lock) return;
    try {
        if (child_ == 0) {
            start(lock);
            return;
        }
        const os::ExitStatus status = os::wait_for(std::exchange(child_, 0));
        const Strings lines = nonblank_lines(os::read_file(file(".log")).value_or(""));
        if (status.ok()) {
            fingerprint_.clear();
            log::info("the built-in agent has drained, and comes back with the next start");
        } else {
            log::warning("the built-in agent has ended with {}, and is started again; it last said: {}",
                         status.describe(), lines.empty() ? "" : lines.back());
        }
    } catch (const Error& error) {
        log::error("the built-in agent does not start: {}", error.what());
    }
}

void BuiltInAgent::start(const os::Fd& lock) {
    os::Command command{os::own_program_files().command,
                        environment::without_storage_credentials(os::environment_variables()), "/"};
    append(command.argv, {"agent", "--built-in", file(".json")});
    for (const char* name : {"CIORCH_TOKEN", "CIORCH_SERVER"}) command.env.erase(name);
    if (command.env.contains("CIORCH_HOME")) command.env["CIORCH_HOME"] = home_.state;
    os::remove_tree(file(".pid"));
    child_ = os::spawn(command, {lock.get(), os::create_file(file(".log")).get()});
    os::replace_file(file(".pid"), fmt::format("{} {}", child_, fingerprint_));
}

}  // namespace ciorch::cli
