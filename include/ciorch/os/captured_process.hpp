#pragma once

#include "ciorch/os/process.hpp"

namespace ciorch::os {

/// A command whose outputs are collected while it runs. It is killed with this object, and with a time limit so are its
/// children. Without one it shares this process's signals.
class CapturedProcess {
public:
    /// With no `input`, it reads what write() sends. Throws Error.
    explicit CapturedProcess(const Command& command, std::optional<Duration> time_limit = std::nullopt,
                             std::optional<std::string_view> input = std::nullopt);
    CapturedProcess(const CapturedProcess&) = delete;
    CapturedProcess& operator=(const CapturedProcess&) = delete;
    ~CapturedProcess();

    /// False when it no longer reads.
    bool write(std::string_view bytes) const { return write_all(input_.get(), bytes, "a command's input"); }
    void end_input() { input_.close(); }

    /// Waits until it adds something to output() or errors(), and returns false once it has closed both. It also does
    /// past the time limit or after `stall_limit` of silence, and has then killed it.
    bool wait(std::optional<Duration> stall_limit = std::nullopt);
    /// The caller may take from it.
    std::string& output() { return done_.output; }
    const std::string& errors() const { return done_.errors; }

    /// Ends its input, and waits for its end. Call it once.
    Captured finish();

private:
    void kill() const;

    std::optional<Duration> time_limit_;
    Duration began_;
    Fd input_;
    Fd output_;
    Fd errors_;
    Pid pid_ = 0;
    Captured done_;
};

}  // namespace ciorch::os
