// A backup ends with the SHA-256 of all that comes before, in a frame that zstd and tar pass over. All of it throws
// Error.
#pragma once

namespace ciorch::server {

void append_checksum(int file);

/// False when the file does not end with one. Throws when it does, and that does not match.
bool verify_checksum(int file);

}  // namespace ciorch::server
