#pragma once

#include <optional>
#include <string>

#include "ciorch/git/git.hpp"

namespace ciorch::git {

/// A git command whose input and output are too large to hold, or depend on each other. It is killed with this object.
class Process {
public:
    Process(const Git& git, const Strings& arguments);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    /// False when it no longer reads.
    bool write(std::string_view bytes) const;
    void end_input() { input_.close(); }

    /// Waits until it adds something to output() or errors(), and returns false once it has closed both. Throws
    /// TemporaryError after `stall_limit` of silence, or past the command's time limit.
    bool wait(std::optional<Duration> stall_limit = std::nullopt);
    /// The caller may take from it.
    std::string& output() { return done_.output; }
    const std::string& errors() const { return done_.errors; }

    /// Ends its input, and waits for its end. Call it once.
    os::Captured finish();

private:
    std::optional<Duration> time_limit_;
    Duration began_;
    os::Fd input_;
    os::Fd output_;
    os::Fd errors_;
    os::Pid pid_ = 0;
    os::Captured done_;
};

/// What Git::ask() makes of a command that has ended.
std::optional<std::string> answer_of(std::string_view command, os::Captured done);

}  // namespace ciorch::git
