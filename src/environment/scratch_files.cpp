#include "ciorch/environment/scratch_files.hpp"

#include <cstdio>

#include "ciorch/os/process.hpp"

namespace ciorch::environment {

void ScratchFiles::make(const std::string& path, std::string_view content) {
    // The spare of an earlier job may have this very name.
    if (std::erase(spares_, path) == 0 && !spares_.empty()) {
        std::ignore = std::rename(spares_.back().c_str(), path.c_str());
        spares_.pop_back();
    }
    if (os::plain_file_size(path) != 0) {
        os::remove_tree(path);
    } else if (content.empty()) {
        return;
    }
    os::append_to_file(path, content);
}

void ScratchFiles::release(const std::string& path, std::optional<std::uint64_t> size) {
    // A process that has outlived its step may hold the file open, and would write into its next use.
    if (!size || os::ProcessTree::has_children()) {
        os::remove_tree(path);
        return;
    }
    if (*size > 0) os::create_file(path);
    spares_.push_back(path);
}

bool ScratchFiles::is_spare(const std::string& path) const {
    return contains(spares_, path) && os::plain_file_size(path) == 0;
}

}  // namespace ciorch::environment
