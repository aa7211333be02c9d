#include <algorithm>

#include "ciorch/os/linux/tree_versions.hpp"

namespace ciorch::os {

const FileVersion* TreeVersion::find(std::string_view path) const {
    const auto found = std::ranges::lower_bound(files, path, {}, &FileVersion::path);
    return found != files.end() && found->path == path ? &*found : nullptr;
}

std::span<const FileVersion> TreeVersion::below(const std::string& folder) const {
    const auto first_from = [&](char next) {
        return std::ranges::lower_bound(files, std::string_view(folder + next), {}, &FileVersion::path);
    };
    return {first_from('/'), first_from('/' + 1)};
}

void TreeVersion::merge(TreeVersion other) {
    if (other.files.empty()) return;
    std::vector<FileVersion> all;
    all.reserve(files.size() + other.files.size());
    std::ranges::set_union(other.files, files, std::back_inserter(all), {}, &FileVersion::path, &FileVersion::path);
    files = std::move(all);
    std::ranges::move(other.storage, std::back_inserter(storage));
}

}  // namespace ciorch::os
