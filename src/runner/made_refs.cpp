#include "made_refs.hpp"

#include <array>

#include "ciorch/os/file_parts.hpp"

namespace ciorch::runner {
namespace {

/// What git was doing, such as `commit (amend)` or `pull --rebase (pick)`, and what follows that.
std::pair<std::string_view, std::string_view> message_of(std::string_view entry) {
    const std::string_view message = entry.substr(std::min(entry.find('\t'), entry.size() - 1) + 1);
    const std::size_t colon = std::min(message.find(": "), message.size());
    return {message.substr(0, colon), message.substr(colon)};
}

/// Any other entry has moved HEAD to a commit that somebody else may have made.
bool has_made_commit(std::string_view entry) {
    const auto [action, rest] = message_of(entry);
    const std::string_view command = action.substr(0, action.find(' '));
    if (contains({"commit", "revert", "am"}, command)) return true;
    if (equals_ignoring_case(rest, ": fast-forward")) return false;
    const auto is_step = [&](const char* step) { return action.ends_with(step); };
    return command == "cherry-pick" || rest.starts_with(": Merge made by") ||
           std::ranges::any_of(std::array{"(pick)", "(reword)", "(squash)", "(fixup)", "(continue)", "(merge)"},
                               is_step);
}

}  // namespace

Strings RefWatcher::new_entries(const Path& reflog) {
    constexpr std::uint64_t most_at_once = std::uint64_t{1} << 20U;
    const std::uint64_t size = os::plain_file_size(reflog).value_or(0);
    std::uint64_t& done = bytes_read_[reflog];
    if (size < done) done = 0;  // it has been made anew
    const auto file = size > done ? os::open_to_read(reflog) : os::Fd();
    if (!file || !*file) return {};
    std::string text = os::read_at(file->get(), done, std::min(size - done, most_at_once));
    text.resize(text.rfind('\n') + 1);
    done += text.size();
    return nonblank_lines(text);
}

Strings RefWatcher::take_new() {
    Strings names;
    for (const Path& checkout : checkouts_) {
        const Path logs = checkout / ".git/logs";
        for (const std::string& entry : new_entries(logs / "HEAD")) {
            if (const Strings words = split(entry, ' '); words.size() > 1 && has_made_commit(entry))
                names.push_back(words[1]);
        }
        std::error_code problem;  // a step may remove the folder at any time
        for (std::filesystem::recursive_directory_iterator each(logs / "refs/tags", problem), end;
             !problem && each != end; each.increment(problem)) {
            const auto is_by_tag = [](const std::string& entry) { return message_of(entry).first == "tag"; };
            if (std::ranges::any_of(new_entries(each->path()), is_by_tag))
                names.push_back(Path(each->path()).lexically_relative(logs));
        }
    }
    return names;
}

}  // namespace ciorch::runner
