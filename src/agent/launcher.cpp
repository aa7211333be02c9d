#include "ciorch/agent/launcher.hpp"

#include <array>
#include <utility>

#include "ciorch/base/json_codec.hpp"

#include "launcher_process.hpp"

namespace ciorch::agent {
namespace {

bool is_readable(int fd) {
    return os::wait_readable(std::array{fd}, Duration::zero())[0];
}

}  // namespace

Launcher::Launcher(environment::HostSettings host, StorageAddress storage, std::uint64_t space_for_failures,
                   Strings program)
    : program_(std::move(program)) {
    os::make_folders(host.folders.work);
    os::make_folders(host.folders.tool_cache);
    settings_ = json::write(LauncherSettings{std::move(host), std::move(storage), space_for_failures});
    start();
    prepare_supervisor();
}

void Launcher::start() {
    require_same_build(program_, program_time_);
    auto [ours, theirs] = os::LocalChannel::make_pair();
    process_ = os::spawn_detached(inside_command(program_, "launcher"), theirs);
    theirs.close();
    control_ = std::move(ours);
    control_.send(settings_);
    first_number_ = requested_ + 1;
}

void Launcher::stop() noexcept {
    control_.close();
    try {
        if (process_ != 0) os::wait_for(std::exchange(process_, 0));
    } catch (const Error&) {
        return;  // it has been waited for already
    }
}

/// The process never writes, so its channel is readable only at the end.
bool Launcher::is_running() const {
    return process_ != 0 && !is_readable(control_.fd());
}

void Launcher::request_supervisor() {
    auto [ours, theirs] = os::make_socket_pair();
    if (!control_.send(std::to_string(++requested_), theirs.get())) throw Error("{}", launcher_is_gone);
    spare_ = std::move(ours);
}

void Launcher::prepare_supervisor() {
    try {
        if (!spare_) request_supervisor();
    } catch (const Error&) {
        return;
    }
}

void Launcher::take_back(Handle supervisor) {
    if (supervisor.number >= first_number_) finished_.push_back(std::move(supervisor));
}

/// Forgets those that have ended, and passes over those that are still cleaning up.
std::optional<Launcher::Handle> Launcher::take_finished() {
    for (auto each = finished_.begin(); each != finished_.end();) {
        bool is_open = true;
        while (is_open && is_readable(each->channel.fd())) is_open = each->channel.receive();
        const auto event = each->channel.next_event();
        if (is_open && event && std::holds_alternative<protocol::Waiting>(*event)) {
            Handle waiting = std::move(*each);
            finished_.erase(each);
            return waiting;
        }
        each = is_open ? std::next(each) : finished_.erase(each);
    }
    return std::nullopt;
}

Launcher::Handle Launcher::take_supervisor() {
    if (!is_running()) {
        // Its spare may live, but could not be killed or cleaned up after.
        spare_.close();
        finished_.clear();
        stop();
        start();
    }
    if (auto waiting = take_finished()) return std::move(*waiting);
    // One that is readable before it has an assignment has died, or has failed to start.
    if (!spare_ || is_readable(spare_.get())) request_supervisor();
    return {requested_, protocol::JobChannel(std::move(spare_))};
}

void Launcher::kill(std::int64_t number) {
    control_.send(std::to_string(number));
}

}  // namespace ciorch::agent
