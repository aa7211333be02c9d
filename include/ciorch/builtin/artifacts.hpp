#pragma once

#include "ciorch/protocol/job_storage.hpp"

namespace ciorch::builtin {

/// Whether `file` holds the bytes that were uploaded.
bool is_intact(const protocol::Artifact& artifact, int file);
/// Writes the artifact's files in `folder`. Throws Error.
void extract(const protocol::Artifact& artifact, int file, const Path& folder);

}  // namespace ciorch::builtin
