#include "status_note.hpp"

#include <algorithm>
#include <array>

namespace ciorch::forge {
namespace {

/// The fork chooses these texts, which must not become links, mentions or quick actions.
std::string code_span(std::string_view text) {
    return "`" + replace_all(abbreviate(printable(text), 255), "`", "'") + "`";
}

}  // namespace

std::string note_heading(const std::string& commit) {
    return fmt::format("ciorch may not set statuses in this fork. These are its results for {}:", commit);
}

std::string note_with(std::string_view note, const CommitStatus& status) {
    const std::string start = "- " + code_span(status.name);
    Strings lines = nonblank_lines(note);
    std::erase_if(lines, [&](const std::string& line) { return !line.starts_with("- ") || line.starts_with(start); });
    const char* state = std::array{"pending", "passed", "failed", "failed"}.at(static_cast<std::size_t>(status.state));
    lines.push_back(fmt::format("{} [**{}**]({}) {}", start, state, status.link, code_span(status.description)));
    std::ranges::sort(lines);
    return note_heading(status.commit) + "\n\n" + join(lines, "\n");
}

}  // namespace ciorch::forge
