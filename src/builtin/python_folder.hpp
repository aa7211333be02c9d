#pragma once

#include "ciorch/builtin/actions.hpp"

#include "conda_layout.hpp"

namespace ciorch::builtin {

/// What setup-python gives a job.
struct PythonFolder {
    /// Lays out the Python of the environment as GitHub's builds are. Throws Error.
    static PythonFolder install(const Invocation& call, const protocol::CondaEnvironment& environment);

    Path program() const { return program_in(path, "python"); }

    Path path;
    /// Of the language, as in `3.13.1`, `3.13.1t` or `3.15.0-rc.1`.
    std::string version;
    /// Empty for CPython.
    std::string pypy_version;
};

}  // namespace ciorch::builtin
