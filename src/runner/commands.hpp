#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "log.hpp"
#include "matchers.hpp"

namespace ciorch::runner {

/// What a step asked for, by workflow command or through its files.
struct Effects {
    workflow::Pairs outputs;
    workflow::Pairs env;
    workflow::Pairs state;
    Strings paths;
    std::string summary;
    std::string last_error;
    /// A command was refused.
    bool failed = false;
};

/// Reads the lines of one process for workflow commands and problems.
class Commands {
public:
    /// `allows_unsecure` is for `set-env` and `add-path`.
    Commands(std::shared_ptr<StepLog> log, Matchers& matchers, bool allows_unsecure)
        : log_(std::move(log)), matchers_(matchers), allows_unsecure_(allows_unsecure) {}

    StepLog& log() { return *log_; }
    Effects& effects() { return effects_; }

    /// From now on `::error::` only sets Effects::last_error.
    void keep_errors() { keeps_errors_ = true; }

    /// Where the first line of `lines` that may matter starts, or the end.
    std::size_t skip_plain(std::string_view lines) const;
    static bool is_command(std::string_view line_start);
    /// False when the line is ordinary output.
    bool consume(std::string_view line);

private:
    struct Command {
        std::string name;
        expr::Value properties;
        std::string data;
    };

    static std::optional<Command> parse(std::string_view line);
    /// False for an unknown name. Throws Error.
    bool execute(const Command& command);
    bool change_effects(const Command& command);
    void annotate(const Command& command);
    void stop_until(const std::string& token);

    std::shared_ptr<StepLog> log_;
    Matchers& matchers_;
    bool allows_unsecure_;
    Effects effects_;
    /// While set, the only command that is obeyed.
    std::string resume_token_;
    bool echoes_ = false;
    bool keeps_errors_ = false;
};

}  // namespace ciorch::runner
