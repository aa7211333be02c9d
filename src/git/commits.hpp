#pragma once

#include <span>
#include <string>

#include "ciorch/git/working_tree.hpp"

namespace ciorch::git {

inline constexpr std::size_t commit_fields = 6;
/// A `git log` that prints the fields of each commit with NUL between them, and then `more_format`.
Strings log_arguments(std::string_view more_format = {});
Commit to_commit(std::span<const std::string> fields);

/// For each of `ids`, the commit that it means through annotated tags, or an empty string where there is none.
Strings peel_to_commits(const Git& git, const Strings& ids);

std::string write_commit(const Git& git, std::string_view tree, const Strings& parents, std::string_view message,
                         Timestamp time = timestamp_now());
Result<std::string> merge_trees(const Git& git, const std::string& base, const std::string& head);
std::string write_merge(const Git& git, std::string_view tree, const std::string& base, const std::string& head,
                        Timestamp time);

}  // namespace ciorch::git
