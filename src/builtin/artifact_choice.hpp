#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

using Artifacts = std::vector<protocol::Artifact>;

/// `pattern` is a glob that may start with `!` and hold `{a,b}`, `@(a|b)` or `?(a|b)`. Throws Error for other groups.
Artifacts matching(Artifacts artifacts, std::string_view pattern);
Strings names_of(const Artifacts& artifacts);

}  // namespace ciorch::builtin
