#pragma once

// Streams between files on disk and compressed archives. All of it throws Error.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ciorch/os/files.hpp"

namespace ciorch::archive {

enum class Fidelity : std::uint8_t {
    /// Folders with all that is in them, modes, times and links: a cache.
    exact,
    /// Only the content of files: an artifact.
    content,
};

struct Member {
    Path source;
    std::string name;
};

/// Is called with the source of each entry. For a regular file, it may give other content to store.
using EntryFilter = std::function<std::optional<std::string>(const Path&)>;

/// Writes a pax archive compressed with zstd at `level`. With Fidelity::exact, it refuses a file that changes
/// meanwhile.
void pack(const std::vector<Member>& members, Fidelity fidelity, int level, int to, const EntryFilter& filter = {});
/// Writes the files of an archive as a zip without compression.
void convert_to_zip(int from, int to);

struct Destination {
    /// What the names in the archive are relative to.
    Path base;
    /// An entry that would land outside all of these is refused, as is one that would go through a link of the archive.
    std::vector<Path> allowed;
    Fidelity fidelity = Fidelity::exact;
};

/// Reads tar, plain or with zstd or gzip, and zip, from the start of the file. Returns the number of files.
std::size_t unpack(int from, const Destination& destination);
/// Reads the whole archive as unpack() would, and writes nothing.
void check(int from, const Destination& destination);

}  // namespace ciorch::archive
