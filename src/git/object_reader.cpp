#include "object_reader.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"

namespace ciorch::git {
namespace {

/// Past this, a new process is quicker than reading the rest of an object.
constexpr std::size_t most_skipped = std::size_t{1} << 20;
/// About a million entries.
constexpr std::size_t largest_tree = std::size_t{64} << 20;

}  // namespace

ObjectReader::ObjectReader(Git git) : git_(std::move(git)) {
    start();
}

void ObjectReader::start() {
    process_.emplace(git_, Strings{"cat-file", "--batch"});
}

void ObjectReader::await_more() {
    if (process_->wait() == Process::Wait::ended)
        throw Error("git cat-file failed: {}", complaint_of(process_->finish()));
}

std::optional<std::string> ObjectReader::read(const std::string& id, std::size_t limit) {
    if (!process_) start();
    process_->write(id + "\n");
    std::string& answer = process_->output();
    while (!answer.contains('\n')) await_more();
    const std::size_t begin = answer.find('\n') + 1;
    const Strings fields = split(answer.substr(0, begin - 1), ' ');
    if (fields.size() != 3) {
        answer.clear();
        return std::nullopt;
    }
    const std::size_t size = value_or_throw(parse_count(fields[2]));
    const std::size_t kept = std::min(size, limit);
    const bool gives_up = size - kept > most_skipped;
    while (answer.size() < begin + (gives_up ? kept : size + 1)) await_more();
    std::string bytes = answer.substr(begin, kept);
    answer.clear();
    if (gives_up) process_.reset();
    return bytes;
}

std::vector<TreeEntry> ObjectReader::entries(const std::string& id) {
    const std::string tree = read(id + "^{tree}", largest_tree).value_or("");
    if (tree.size() == largest_tree) throw Error("the folder {} has too many entries", id);
    const std::size_t id_size = id.size() / 2;
    std::vector<TreeEntry> found;
    for (std::string_view rest = tree; !rest.empty();) {
        const auto space = rest.find(' ');
        const auto name_end = rest.find('\0');
        if (name_end == std::string_view::npos || space > name_end || rest.size() <= name_end + id_size)
            throw Error("the folder {} is damaged", id);
        found.push_back({std::string(rest.substr(0, space)), std::string(rest.substr(space + 1, name_end - space - 1)),
                         to_hex(rest.substr(name_end + 1, id_size))});
        rest.remove_prefix(name_end + 1 + id_size);
    }
    return found;
}

std::optional<TreeEntry> ObjectReader::find(const std::string& root, std::string_view path) {
    TreeEntry here{"40000", "", root};
    for (const auto& name : split(path, '/')) {
        if (!here.is_folder()) return std::nullopt;
        if (name.empty() || name == ".") continue;
        const auto all = entries(here.id);
        const auto next = std::ranges::find(all, name, &TreeEntry::name);
        if (next == all.end()) return std::nullopt;
        here = *next;
    }
    return here;
}

}  // namespace ciorch::git
