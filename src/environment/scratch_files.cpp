#include "ciorch/environment/scratch_files.hpp"

#include <cstdio>
#include <utility>

#include "ciorch/os/process.hpp"

namespace ciorch::environment {

void ScratchFiles::make(const std::string& path, std::string_view content) {
    empty_released();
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

void ScratchFiles::empty_released() {
    // A process that has outlived its step may hold a file open, and would write into its next use.
    const bool may_be_open = !released_.empty() && os::ProcessTree::has_children();
    for (std::string& path : std::exchange(released_, {})) {
        const auto size = os::plain_file_size(path);
        if (!size || may_be_open) {
            os::remove_tree(path);
            continue;
        }
        if (*size > 0) os::create_file(path);
        spares_.push_back(std::move(path));
    }
}

bool ScratchFiles::is_spare(const std::string& path) const {
    return contains(spares_, path) && os::plain_file_size(path) == 0;
}

}  // namespace ciorch::environment
