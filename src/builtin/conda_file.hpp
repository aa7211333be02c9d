#pragma once

#include "ciorch/protocol/environments.hpp"

namespace ciorch::builtin {

/// What a workflow wants of an environment.
struct CondaWish {
    /// Takes environment.yml, a conda-lock file, or lines of specifications or URLs. Throws Error.
    static CondaWish read(const Path& file, std::string_view architecture);

    /// In place of those that name the same package.
    void override_with(const Strings& packages);

    protocol::CondaSpec spec;
    std::string name;
    /// Lines of a requirements file, whose paths start at `folder`.
    Strings pip;
    Path folder;
    StringMap variables;
    /// Whether `pip` has all that its packages need.
    bool is_lock = false;
};

}  // namespace ciorch::builtin
