#include "ciorch/environment/scratch_files.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "ciorch/os/process.hpp"

namespace ciorch::environment {

void ScratchFiles::make(const std::string& path, std::string_view content) {
    empty_released();
    // The spare of an earlier job may have this very name.
    auto spare = std::ranges::find(spares_, path, &Spare::path);
    if (spare == spares_.end() && !spares_.empty()) --spare;
    bool is_checked = false;
    if (spare != spares_.end()) {
        is_checked = (spare->path == path || std::rename(spare->path.c_str(), path.c_str()) == 0) && spare->is_checked;
        spares_.erase(spare);
    }
    if (!is_checked && os::plain_file_size(path) != 0) {
        os::remove_tree(path);
    } else if (content.empty()) {
        return;
    }
    os::append_to_file(path, content);
}

void ScratchFiles::release(std::string path) {
    forget_checks();
    released_.push_back(std::move(path));
}

void ScratchFiles::forget_checks() {
    for (Spare& spare : spares_) spare.is_checked = false;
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
        spares_.push_back({std::move(path), true});
    }
}

bool ScratchFiles::is_spare(const std::string& path) const {
    const auto spare = std::ranges::find(spares_, path, &Spare::path);
    return spare != spares_.end() && (spare->is_checked || os::plain_file_size(path) == 0);
}

}  // namespace ciorch::environment
