#pragma once

// What the setup actions do to their job, whatever they set up. All of it throws Error.

#include "ciorch/builtin/actions.hpp"
#include "ciorch/os/process.hpp"

namespace ciorch::builtin {

/// These are for later steps, and for what this one goes on to run.
void export_variable(Invocation& call, const std::string& name, const std::string& value);
void export_location(Invocation& call, const std::string& name, const Path& path);
void export_path(Invocation& call, const Path& folder);
/// Those of a conda environment.
void export_program_folders(Invocation& call, const Path& prefix);

/// `json` is the content of a file of problem matchers.
void add_matchers(const Invocation& call, std::string_view name, std::string_view json);

/// With this step's outputs. `name` is for the error.
void run_or_throw(const os::Command& command, std::string_view name);

/// Warns when the step gives an input that the action has dropped by its release, and returns whether it did. A branch
/// or an unknown commit may be of any age, and so keeps the input.
bool warn_if_removed(const Invocation& call, std::string_view input, Release since);

/// Unless `wanted` is empty or the machine's.
void check_architecture(const Invocation& call, std::string_view wanted);

/// From the workspace, with `~` for the home folder.
Path input_path(const Invocation& call, const std::string& path);

}  // namespace ciorch::builtin
