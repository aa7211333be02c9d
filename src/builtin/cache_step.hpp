#pragma once

// The `cache` input of the setup actions.

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// `paths` are lines. Returns the key that matched, or nothing. The caller is to set the output `cache-hit`.
std::string restore_dependencies(const Invocation& call, const std::string& paths, const std::string& key,
                                 const std::string& restore_key);

/// The `post` of an action that may have called restore_dependencies().
void save_dependencies(const Invocation& call);

}  // namespace ciorch::builtin
