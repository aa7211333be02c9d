#include "ciorch/base/hash.hpp"

#include "tree_copy.hpp"

namespace ciorch::os {

void copy_tree(const Path& from, const Path& to, const CopyOptions& options) {
    if (!options.relocated_to.empty() && from.native().size() != options.relocated_to.native().size())
        throw Error("{} cannot be relocated to {}, which is of another length", from.string(),
                    options.relocated_to.string());
    if (!is_folder(from)) throw Error("{} is not a folder", from.string());
    if (is_within(to, from)) throw Error("{} holds ciorch's own state, and cannot be copied into it", from.string());
    copy_entries(from, to, options);
}

std::string sha256_of(int fd) {
    Sha256 hash;
    read_pieces(fd, [&](std::string_view piece) { hash.add(piece); });
    return hash.finish();
}

std::string checksum_of(int fd) {
    Checksum checksum;
    rewind(fd);
    read_pieces(fd, [&](std::string_view piece) { checksum.add(piece); });
    rewind(fd);
    return checksum.hex();
}

}  // namespace ciorch::os
