#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// For setup-python's `cache`. `python` is the program of that `version`. Throws Error.
void restore_python_downloads(Invocation& call, const std::string& version, const Path& python);

}  // namespace ciorch::builtin
