#include "ciorch/base/diagnostic.hpp"

#include <fmt/core.h>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch {
namespace {

/// Nobody reads more, and a generated file can hold a million copies of one mistake.
constexpr std::size_t most_diagnostics = 1000;

std::string excerpt(std::string_view line, Position position) {
    constexpr int lead = 80;
    constexpr std::size_t width = 160;
    int column = position.column;
    for (; column > lead && !line.empty(); --column) line.remove_prefix(first_character(line).size);
    const std::string number = std::to_string(position.line);
    return fmt::format(" {} | {}\n {:{}} | {:>{}}\n", number, abbreviate(printable(line.substr(0, 8 * width)), width),
                       "", number.size(), "^", std::min(column, lead));
}

}  // namespace

void Diagnostics::error(Position position, std::string message) {
    add({position, Severity::error, std::move(message)});
}

void Diagnostics::warning(Position position, std::string message) {
    add({position, Severity::warning, std::move(message)});
}

void Diagnostics::add(Diagnostic diagnostic) {
    const bool first_error = diagnostic.severity == Severity::error && !has_errors_;
    has_errors_ = has_errors_ || first_error;
    if (found_.size() == most_diagnostics) {
        found_.insert({diagnostic.position, Severity::warning,
                       fmt::format("only the first {} problems are shown", most_diagnostics)});
    }
    if (found_.size() < most_diagnostics || first_error) found_.insert(std::move(diagnostic));
}

std::string Diagnostics::render(std::string_view file, std::string_view source) const {
    std::string text;
    int line = 1;
    for (const auto& [position, severity, message] : found_) {
        for (; line < position.line && !source.empty(); ++line) take_line(source);
        text += fmt::format("{}:{}:{}: {}: {}\n", file, position.line, position.column,
                            severity == Severity::error ? "error" : "warning", printable(message));
        if (!source.empty()) text += excerpt(source.substr(0, source.find('\n')), position);
    }
    return text;
}

}  // namespace ciorch
