#pragma once

// Walks history by the texts of its commits. libgit2's own walks leak memory at each commit that they find malformed,
// such as one whose committer has no address, and `git` accepts those.

#include <cstdint>
#include <functional>
#include <optional>

#include "ciorch/base/text.hpp"

namespace ciorch::git {

/// The parts of a commit's text, which must outlive it. Those that it lacks are empty.
struct CommitText {
    explicit CommitText(std::string_view text);

    std::vector<std::string_view> parents;
    /// Their lines, without the key.
    std::string_view author;
    std::string_view committer;
    /// The committer's: seconds since 1970, and a text such as `+0100`.
    std::uint64_t time = 0;
    std::string_view zone;
    bool has_encoding = false;
    std::string_view message;
};

/// From a commit's id to its text.
using CommitSource = std::function<std::string(const std::string&)>;

/// The `most` newest ancestors of `last`, itself included, that are not ancestors of a `hidden` commit. They are in the
/// order of `git log --date-order`.
Strings list_history(const CommitSource& source, const std::string& last, const Strings& hidden, std::size_t most);
/// The newest common ancestor that is not an ancestor of another.
std::optional<std::string> find_merge_base(const CommitSource& source, const std::string& a, const std::string& b);

}  // namespace ciorch::git
