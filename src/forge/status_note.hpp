#pragma once

// A comment on a GitLab merge request that lists the statuses of one commit.

#include "ciorch/forge/api.hpp"

namespace ciorch::forge {

/// The first line, by which the comment is found again.
std::string note_heading(const std::string& commit);
/// The comment with this status in place of an earlier one of its name. `note` is empty for a new comment.
std::string note_with(std::string_view note, const CommitStatus& status);

}  // namespace ciorch::forge
