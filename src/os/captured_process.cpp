#include "ciorch/os/captured_process.hpp"

#include <array>
#include <utility>

#include "ciorch/os/event_loop.hpp"

#include "process_start.hpp"

namespace ciorch::os {
namespace {

void take_some(Fd& pipe, std::string& text) {
    std::array<char, 65536> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const auto count = read_some(pipe.get(), buffer).value_or(0);
    if (count == 0) pipe.close();
    text.append(buffer.data(), count);
}

}  // namespace

CapturedProcess::CapturedProcess(const Command& command, std::optional<Duration> time_limit,
                                 std::optional<std::string_view> input)
    : time_limit_(time_limit), began_(monotonic_now()) {
    Pipe source = input ? Pipe{input->empty() ? Fd() : file_to_read(*input)} : make_input_pipe();
    Pipe output = make_pipe();
    Pipe errors = make_pipe();
    pid_ = start_process(command, source.read.get(), {output.write.get(), errors.write.get()},
                         time_limit ? Grouping::own_group : Grouping::shared);
    input_ = std::move(source.write);
    output_ = std::move(output.read);
    errors_ = std::move(errors.read);
}

CapturedProcess::~CapturedProcess() {
    if (pid_ == 0) return;
    kill();
    try {
        wait_for(pid_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another has reaped it
    }
}

/// Without a group, its children end when they next write to the closed pipes.
void CapturedProcess::kill() const {
    if (!time_limit_ || !signal_group(pid_, Signal::kill)) signal_process(pid_, Signal::kill);
}

bool CapturedProcess::wait(std::optional<Duration> stall_limit) {
    const Duration now = monotonic_now();
    const bool may_stall = stall_limit && (!time_limit_ || now + *stall_limit < began_ + *time_limit_);
    const std::optional<Duration> limit = may_stall ? stall_limit : time_limit_;
    // A signal, too, ends a wait with nothing ready.
    while ((output_ || errors_) && !done_.has_timed_out) {
        const auto left = limit ? std::optional((may_stall ? now : began_) + *limit - monotonic_now()) : std::nullopt;
        if (left && *left <= Duration::zero()) {
            kill();
            done_.errors += "\nno answer within " + format_duration(*limit);
            done_.has_timed_out = true;
            break;
        }
        const auto ready = wait_readable(std::array{output_.get(), errors_.get()}, left);
        if (ready[0]) take_some(output_, done_.output);
        if (ready[1]) take_some(errors_, done_.errors);
        if (ready[0] || ready[1]) return true;
    }
    return false;
}

Captured CapturedProcess::finish() {
    end_input();
    while (wait()) {
    }
    done_.status = wait_for(std::exchange(pid_, 0));
    return std::move(done_);
}

Pid spawn(const Command& command, Outputs outputs, std::string_view input) {
    Pipe source = make_input_pipe();
    const Pid pid = start_process(command, source.read.get(), outputs, Grouping::own_group);
    source.read.close();
    write_all(source.write.get(), input, "a command's input");
    return pid;
}

Captured capture(const Command& command, std::string_view input, std::optional<Duration> time_limit,
                 std::size_t size_limit) {
    CapturedProcess process(command, time_limit, input);
    while (process.wait()) {
        if (process.output().size() + process.errors().size() > size_limit)
            throw Error("{} was stopped, since it printed more than the limit of {}", command.argv[0],
                        format_size(size_limit));
    }
    return process.finish();
}

}  // namespace ciorch::os
