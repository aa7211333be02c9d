#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// Does what the `micromamba create` of setup-micromamba does, with the variables that the step has exported. The
/// packages come from ciorch's cache, unless the step has arguments that only micromamba itself understands.
/// `settings` is the text of the step's condarc. Throws Error.
void create_with_micromamba(const Invocation& call, const std::string& settings, const Path& prefix);

}  // namespace ciorch::builtin
