#include "ciorch/server/backup_checksum.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/file_parts.hpp"
#include "ciorch/os/trees.hpp"

namespace ciorch::server {
namespace {

/// The magic number of a skippable frame (RFC 8878), and the size of the digest, both little-endian.
constexpr std::string_view frame_head("\x50\x2A\x4D\x18\x20\0\0\0", 8);
constexpr std::size_t frame_size = frame_head.size() + 32;

}  // namespace

void append_checksum(int file) {
    os::rewind(file);
    os::write_all(file, std::string(frame_head) + os::sha256_of(file), "the backup");
}

bool verify_checksum(int file) {
    const std::uint64_t size = os::size_of(file);
    const std::string frame = size < frame_size ? "" : os::read_at(file, size - frame_size, frame_size);
    if (!frame.starts_with(frame_head)) return false;
    Sha256 hash;
    std::uint64_t left = size - frame_size;
    os::rewind(file);
    os::read_pieces(file, [&](std::string_view piece) {
        hash.add(piece.substr(0, left));
        left -= std::min<std::uint64_t>(left, piece.size());
    });
    if (hash.finish() != frame.substr(frame_head.size()))
        throw Error("the backup is damaged: its checksum does not match");
    return true;
}

}  // namespace ciorch::server
