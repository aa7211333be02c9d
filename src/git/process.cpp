#include "process.hpp"

#include <array>

#include "ciorch/os/event_loop.hpp"

namespace ciorch::git {
namespace {

void take_some(os::Fd& pipe, std::string& text) {
    std::array<char, 65536> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const auto count = os::read_some(pipe.get(), buffer).value_or(0);
    if (count == 0) pipe.close();
    text.append(buffer.data(), count);
}

}  // namespace

Process::Process(const Git& git, const Strings& arguments) {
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

Process::Wait Process::wait(std::optional<Duration> limit) {
    if (!output_ && !errors_) return Wait::ended;
    const Duration began = os::monotonic_now();
    const auto ready = os::wait_readable(std::array{output_.get(), errors_.get()}, limit);
    if (ready[0]) take_some(output_, done_.output);
    if (ready[1]) take_some(errors_, done_.errors);
    // A signal, too, ends the wait with nothing ready.
    const bool is_silent = !ready[0] && !ready[1] && limit && os::monotonic_now() - began >= *limit;
    return is_silent ? Wait::silent : Wait::goes_on;
}

os::Captured Process::finish() {
    end_input();
    while (wait() != Wait::ended) {
    }
    done_.status = os::wait_for(std::exchange(pid_, 0));
    return std::move(done_);
}

}  // namespace ciorch::git
