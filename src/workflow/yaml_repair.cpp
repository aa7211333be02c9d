#include "yaml_repair.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::workflow {
namespace {

constexpr char hidden_question_mark = '\xFF';

bool opens_block_scalar(std::string_view line) {
    line = trim(line.substr(0, line.find(" #")));
    const std::string_view header = line.substr(line.find_last_of(" \t") + 1);
    return header.find_first_of("|>") == 0 && header.find_first_not_of("+-123456789", 1) == std::string_view::npos;
}

/// Follows which lines are the text of a block scalar.
class BlockScalarTracker {
public:
    bool is_content(std::string_view line) {
        const auto indent = line.find_first_not_of(' ');
        if (indent == std::string_view::npos) return true;
        if (awaiting_text_ && indent > header_indent_ && !trim(line).empty()) content_indent_ = indent;
        if (content_indent_ > 0 && indent >= content_indent_) {
            awaiting_text_ = false;
            return true;
        }
        if (trim(line).empty()) return false;
        content_indent_ = 0;
        awaiting_text_ = opens_block_scalar(line);
        header_indent_ = indent;
        return false;
    }

private:
    bool awaiting_text_ = false;
    std::size_t header_indent_ = 0;
    std::size_t content_indent_ = 0;
};

/// For a line such as `- &name |`, how far the anchor or tag is from the last dash; else 0.
std::size_t distance_to_marks(std::string_view line) {
    const auto marks = line.find_first_not_of("- ");
    if (marks == std::string_view::npos || (line[marks] != '&' && line[marks] != '!') || !opens_block_scalar(line))
        return 0;
    const auto dash = line.rfind('-', marks);
    return dash == std::string_view::npos || line.substr(0, line.find(" #")).contains(": ") ? 0 : marks - dash;
}

bool is_key_indicator(std::string_view text, std::size_t at) {
    if (at + 1 < text.size() && text[at + 1] != ' ' && text[at + 1] != '\n') return false;
    const auto before = at == 0 ? std::string_view::npos : text.find_last_not_of(' ', at - 1);
    if (before == std::string_view::npos) return true;
    return std::string_view("\n[{,").contains(text[before]) || (text[before] == '-' && before + 1 < at);
}

}  // namespace

std::string clear_tabbed_blank_lines(std::string_view text) {
    if (!text.contains('\t')) return std::string(text);
    Strings lines = split(text, '\n');
    BlockScalarTracker tracker;
    for (std::string& line : lines) {
        if (tracker.is_content(line)) continue;
        const auto start = std::min(line.find_first_not_of(" \t"), line.size());
        if (line.find('\t') < start && (start == line.size() || line[start] == '#')) line.erase(0, start);
    }
    return join(lines, "\n");
}

std::string indent_marked_block_items(std::string text) {
    if (!text.contains(" &") && !text.contains(" !")) return text;
    Strings lines = split(text, '\n');
    BlockScalarTracker tracker;
    std::size_t shift = 0;
    for (std::string& line : lines) {
        if (!tracker.is_content(line)) {
            shift = distance_to_marks(line);
        } else if (!line.empty()) {
            line.insert(0, shift, ' ');
        }
    }
    return join(lines, "\n");
}

std::string hide_question_marks(std::string_view text) {
    std::string hidden(text);
    for (auto at = text.find('?'); at != std::string_view::npos; at = text.find('?', at + 1)) {
        if (!is_key_indicator(text, at)) hidden[at] = hidden_question_mark;
    }
    return hidden;
}

std::string restore_scalar(const std::string& scalar) {
    if (is_ascii(scalar)) return scalar;
    std::string restored;
    for (std::string_view rest = scalar; !rest.empty();) {
        const Utf8Character next = first_character(rest);
        append_utf8(restored, rest[0] == hidden_question_mark ? U'?' : next.code);
        rest.remove_prefix(next.size);
    }
    return restored;
}

}  // namespace ciorch::workflow
