#pragma once

#include <array>
#include <string>

#include "commands.hpp"

namespace ciorch::runner {

/// The files through which one process sets variables, outputs, state and its summary. They go with this object.
class CommandFiles {
public:
    /// As members of the `github` context, and in upper case after GITHUB_.
    static constexpr std::array names{"env", "output", "path", "state", "step_summary"};

    /// Their paths start with `stem`.
    explicit CommandFiles(std::string stem) : stem_(std::move(stem)) {}
    CommandFiles(const CommandFiles&) = delete;
    CommandFiles& operator=(const CommandFiles&) = delete;
    ~CommandFiles();

    std::string path(std::string_view name) const { return fmt::format("{}.{}", stem_, name); }
    void create();
    /// A file that is malformed is an error in the log, and sets Effects::failed.
    void read(Effects& effects, StepLog& log) const;

private:
    std::string stem_;
    bool created_ = false;
};

}  // namespace ciorch::runner
