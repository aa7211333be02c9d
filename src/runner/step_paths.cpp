#include "step_paths.hpp"

namespace ciorch::runner {

Path StepPaths::resolve(const Path& path) const {
    Path whole = (workspace_ / path).lexically_normal();
    for (const auto& [outside, inside] : mounts_) {
        if (os::is_within(whole, inside)) return (outside / whole.lexically_relative(inside)).lexically_normal();
    }
    return whole;
}

std::string StepPaths::shorten(const std::string& path) const {
    if (Path(path).is_relative()) return is_windows ? Path(path).native() : path;
    const Path whole = resolve(path);
    return os::is_within(whole, workspace_) ? whole.lexically_relative(workspace_).native() : path;
}

}  // namespace ciorch::runner
