#pragma once

#include "ciorch/base/units.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::builtin {

/// Whether it is one of the names for the newest release.
bool means_latest_node(std::string_view version);

/// Conda's specification for a `node-version`. What `lts/*` means depends on `now`. Throws Error.
std::string node_package(std::string_view version, Timestamp now);

/// From .nvmrc, .node-version, .tool-versions, package.json or mise.toml. Empty when it names none. Throws Error.
std::string node_version_in(const Path& file, bool reads_dev_engines);

}  // namespace ciorch::builtin
