#pragma once

// What the portable sources need of each system in order to start a process.

#include <cstdint>

#include "ciorch/os/process.hpp"

namespace ciorch::os {

enum class Grouping : std::uint8_t {
    /// It gets the signals that a terminal sends to this process.
    shared,
    own_group,
    own_session,
};

/// A negative `input` reads as empty. Throws Error.
Pid start_process(const Command& command, int input, Outputs outputs, Grouping grouping);
/// A file with no name that holds `input`, positioned at its start.
Fd file_to_read(std::string_view input);
/// A pipe whose reading end is for a child.
Pipe make_input_pipe();

}  // namespace ciorch::os
