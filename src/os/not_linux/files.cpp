#include "ciorch/os/files.hpp"

#include "ciorch/os/file_parts.hpp"
#include "ciorch/os/machine_lock.hpp"
#include "ciorch/os/short_path.hpp"

namespace ciorch::os {

void copy_content(int from, int to, std::string_view what) {
    rewind(from);
    read_pieces(from, [&](std::string_view piece) { write_all(to, piece, what); });
}

/// Here it does not keep other machines out, so the state must be on a local disk.
Fd try_lock_for_machine(const Path& file) {
    return open_to_append(file);
}

ShortPath::ShortPath(const Path& path) : text_(path.native()) {
    constexpr std::size_t longest = 103;
    if (text_.size() > longest)
        throw Error("cannot use the socket {}: its path is longer than {} bytes", text_, longest);
}

}  // namespace ciorch::os
