#include "large_files.hpp"

#include <algorithm>

#include "bare.hpp"
#include "object_reader.hpp"

namespace ciorch::git {
namespace {

/// The sizes of an LFS pointer file: the least that its three lines take, and the specification's limit.
constexpr std::size_t smallest_pointer = 100;
constexpr std::size_t largest_pointer = 1023;

std::string pointed_to(std::string_view blob) {
    constexpr std::string_view key = "\noid sha256:";
    const auto at = blob.find(key);
    if (!blob.starts_with("version ") || at == std::string_view::npos) return {};
    const std::string_view id = blob.substr(at + key.size(), 64);
    return is_object_id(id, true) ? std::string(id) : "";
}

}  // namespace

Path large_file_path(const Path& repository, const std::string& id) {
    return repository / "lfs/objects" / id.substr(0, 2) / id.substr(2, 2) / id;
}

Strings list_large_files(const Path& repository, std::size_t most) {
    std::vector<std::pair<Timestamp, std::string>> files;
    for (const Path& outer : os::list_folder(repository / "lfs/objects")) {
        for (const Path& inner : os::list_folder(outer)) {
            for (const Path& file : os::list_folder(inner)) files.emplace_back(os::modified_at(file), file.filename());
        }
    }
    std::ranges::sort(files, std::greater());
    files.resize(std::min(files.size(), most));
    Strings ids;
    for (auto& [time, id] : files) ids.push_back(std::move(id));
    return ids;
}

StringMap find_large_files(const Snapshot& snapshot) {
    std::vector<Path> stores;
    for (const Path objects : snapshot.object_folders) {
        if (!os::list_names(objects.parent_path() / "lfs/objects").empty()) stores.push_back(objects.parent_path());
    }
    if (stores.empty()) return {};

    const Git git = git_at(snapshot.folder);
    const auto reader = make_command_reader(snapshot.folder);
    StringMap found;
    for (const auto& entry : split_entries(git.run({"ls-tree", "-r", "-l", "-z", snapshot.commit}))) {
        const Strings fields = split_words(entry.substr(0, entry.find('\t')));  // mode, type, id, size
        const auto size = parse_count(fields.at(3)).value_or(0);
        if (size < smallest_pointer || size > largest_pointer) continue;
        const std::string id = pointed_to(reader->read(fields[2], size).value_or(""));
        for (const Path& store : stores) {
            if (!id.empty() && os::exists(large_file_path(store, id))) found[id] = large_file_path(store, id);
        }
    }
    return found;
}

}  // namespace ciorch::git
