#include "log_printer.hpp"

#include <array>

#include "ciorch/base/encoding.hpp"

#include "terminal.hpp"

namespace ciorch::cli {
namespace {

struct Marker {
    std::string_view stored;
    std::string_view shown;
    Colour colour;
};

constexpr std::string_view end_of_group = "##[endgroup]";
constexpr auto markers = std::to_array<Marker>({
    {"##[step]", "==> ", Colour::blue},
    {"##[group]", "--- ", Colour::dim},
    {"##[error]", "error: ", Colour::red},
    {"##[warning]", "warning: ", Colour::yellow},
    {"##[notice]", "notice: ", Colour::blue},
    {"##[debug]", "debug: ", Colour::dim},
});

}  // namespace

std::string readable_line(std::string_view line) {
    for (const auto& [stored, shown, colour] : markers) {
        if (line.starts_with(stored)) return paint(colour, shown).append(line.substr(stored.size()));
    }
    return std::string(line.starts_with(end_of_group) ? "" : line);
}

void LogPrinter::write(const void* writer, std::string_view prefix, std::string_view text) {
    if (after_return_.erase(writer) > 0 && text.starts_with('\n')) text.remove_prefix(1);
    if (text.ends_with('\r')) after_return_.insert(writer);
    std::string joined;
    if (text.contains('\r')) text = joined = with_unix_line_ends(std::string(text));
    if (auto held = undecided_.extract(writer)) text = joined = std::move(held.mapped().second).append(text);
    if (open_line_ != writer && std::exchange(open_line_, nullptr) != nullptr) buffer_ += '\n';
    while (!text.empty()) {
        const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
        text.remove_prefix(line.size());
        const bool is_whole = line.back() == '\n';
        if (open_line_ != nullptr) {
            buffer_ += line;
        } else if (line.front() != '#') {
            buffer_.append(prefix).append(line);
        } else if (!is_whole && line.size() <= end_of_group.size()) {
            undecided_[writer] = {std::string(prefix), std::string(line)};
            break;
        } else if (const std::string shown = readable_line(line); !shown.empty()) {
            buffer_.append(prefix).append(shown);
        }
        open_line_ = is_whole ? nullptr : writer;
    }
    flush();
}

void LogPrinter::finish() {
    if (std::exchange(open_line_, nullptr) != nullptr) buffer_ += '\n';
    for (const auto& [writer, held] : std::exchange(undecided_, {})) buffer_ += held.first + held.second + "\n";
    flush();
}

void LogPrinter::flush() {
    has_reader_ = has_reader_ && print(buffer_);
    buffer_.clear();
}

}  // namespace ciorch::cli
