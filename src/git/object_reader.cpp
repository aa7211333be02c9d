#include "object_reader.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"

namespace ciorch::git {

std::string ObjectReader::read_existing(const std::string& id, std::size_t limit) {
    auto bytes = read(id, limit);
    if (!bytes) throw TemporaryError("cannot read the git object {}", id);
    return std::move(*bytes);
}

TreeEntry ObjectReader::root(const std::string& commit) {
    constexpr std::string_view key = "tree ";
    return {"40000", "", read_existing(commit, key.size() + commit.size()).substr(key.size())};
}

std::vector<TreeEntry> ObjectReader::entries(const TreeEntry& folder) {
    constexpr std::size_t largest_tree = std::size_t{64} << 20;  // about a million entries
    const std::string tree = read_existing(folder.id, largest_tree);
    if (tree.size() == largest_tree) throw Error("the folder {} has too many entries", folder.id);
    const std::size_t id_size = folder.id.size() / 2;
    std::vector<TreeEntry> found;
    for (std::string_view rest = tree; !rest.empty();) {
        const auto space = rest.find(' ');
        const auto name_end = rest.find('\0');
        if (name_end == std::string_view::npos || space > name_end || rest.size() <= name_end + id_size)
            throw Error("the folder {} is damaged", folder.id);
        found.push_back({std::string(rest.substr(0, space)), std::string(rest.substr(space + 1, name_end - space - 1)),
                         to_hex(rest.substr(name_end + 1, id_size))});
        rest.remove_prefix(name_end + 1 + id_size);
    }
    return found;
}

std::optional<TreeEntry> ObjectReader::find(const std::string& commit, std::string_view path) {
    TreeEntry here = root(commit);
    for (const auto& name : split(path, '/')) {
        if (!here.is_folder()) return std::nullopt;
        if (name.empty() || name == ".") continue;
        const auto all = entries(here);
        const auto next = std::ranges::find(all, name, &TreeEntry::name);
        if (next == all.end()) return std::nullopt;
        here = *next;
    }
    return here;
}

}  // namespace ciorch::git
