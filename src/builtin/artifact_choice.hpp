#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

using Artifacts = std::vector<protocol::Artifact>;

/// `pattern` is a NamePattern. Throws Error.
Artifacts matching(Artifacts artifacts, std::string_view pattern);
Strings names_of(const Artifacts& artifacts);

}  // namespace ciorch::builtin
