#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// One line of `python-version`.
struct PythonRequest {
    /// Throws Error.
    static PythonRequest parse(std::string_view text, bool is_freethreaded);

    /// For conda.
    Strings packages;
    bool is_pypy = false;
    bool allows_prerelease = false;
};

/// From .python-version, .tool-versions, pyproject.toml or a Pipfile, if the step's release reads that. Throws Error.
Strings python_versions_in(const Path& file, const Invocation& call);

}  // namespace ciorch::builtin
