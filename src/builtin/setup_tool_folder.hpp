#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// Python or Node in the place and the shape that GitHub gives it: `TOOL/VERSION/ARCH` in the tool cache, with nothing
/// but the tool. Its environment also has OpenSSL, SQLite and other packages, which would hide the system's.
struct ToolFolder {
    /// The job's own. Asked again, it gives the same. Throws Error.
    static ToolFolder claim(const Invocation& call, const Path& environment, std::string_view tool,
                            const std::string& version, std::string_view variant = {});

    /// Makes `name` a link to the same in the environment, if that has it. What the link leads to finds its libraries
    /// there.
    void link(const Path& name) const;
    /// For programs that look for all their libraries in `../lib`.
    void link_libraries() const;

    Path path;
    /// False when an earlier step has filled it.
    bool is_new = false;
};

}  // namespace ciorch::builtin
