#include "process.hpp"

#include <algorithm>
#include <array>

#include "ciorch/base/clock.hpp"

namespace ciorch::git {
namespace {

void take_some(os::Fd& pipe, std::string& text) {
    std::array<char, 65536> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const auto count = os::read_some(pipe.get(), buffer).value_or(0);
    if (count == 0) pipe.close();
    text.append(buffer.data(), count);
}

}  // namespace

Process::Process(const Git& git, const Strings& arguments)
    : time_limit_(git.time_limit()), began_(system_clock().monotonic()) {
    os::Pipe input = os::make_pipe();
    os::Pipe output = os::make_pipe();
    os::Pipe errors = os::make_pipe();
    pid_ = os::spawn(git.command(arguments), input.read.get(), {output.write.get(), errors.write.get()});
    input_ = std::move(input.write);
    output_ = std::move(output.read);
    errors_ = std::move(errors.read);
}

Process::~Process() {
    if (pid_ == 0) return;
    os::signal_group(pid_, os::Signal::kill);
    try {
        os::wait_for(pid_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another has reaped it
    }
}

bool Process::write(std::string_view bytes) const {
    return os::write_all(input_.get(), bytes, "to git");
}

bool Process::wait(std::optional<Duration> stall_limit) {
    if (!output_ && !errors_) return false;
    const Duration silent_since = system_clock().monotonic();
    // A signal, too, ends the wait with nothing ready.
    while (true) {
        const Duration now = system_clock().monotonic();
        if (time_limit_ && now - began_ >= *time_limit_)
            throw TemporaryError("git has not finished within {}", format_duration(*time_limit_));
        if (stall_limit && now - silent_since >= *stall_limit)
            throw TemporaryError("no answer within {}", format_duration(*stall_limit));
        Duration left = time_limit_ ? began_ + *time_limit_ - now : Duration(std::chrono::hours(1));
        if (stall_limit) left = std::min(left, silent_since + *stall_limit - now);
        const auto ready = os::wait_readable(std::array{output_.get(), errors_.get()}, left);
        if (ready[0]) take_some(output_, done_.output);
        if (ready[1]) take_some(errors_, done_.errors);
        if (ready[0] || ready[1]) return true;
    }
}

os::Captured Process::finish() {
    end_input();
    while (wait()) {
    }
    done_.status = os::wait_for(std::exchange(pid_, 0));
    return std::move(done_);
}

}  // namespace ciorch::git
