#pragma once

// Rewrites valid YAML that yaml-cpp would reject, and mends the scalars that it hands back.

#include <string>
#include <string_view>

namespace ciorch::workflow {

/// Takes the tabs out of blank lines and from before comments, except where they are the text of a block scalar. Line
/// numbers stay as they were.
std::string clear_tabbed_blank_lines(std::string_view text);

/// Indents the text of each list item such as `- &name |`, which yaml-cpp expects to the right of the anchor or tag.
/// Line numbers stay as they were.
std::string indent_marked_block_items(std::string text);

/// Replaces each `?` that is not a key indicator by a byte that UTF-8 never holds. Offsets stay as they were.
std::string hide_question_marks(std::string_view text);

/// Undoes hide_question_marks(), and encodes the lone bytes that yaml-cpp writes for `\_` and `\N`.
std::string restore_scalar(const std::string& scalar);

}  // namespace ciorch::workflow
