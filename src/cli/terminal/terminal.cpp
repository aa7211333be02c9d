#include "terminal.hpp"

#include <array>
#include <cstdio>

#include "ciorch/base/encoding.hpp"
#include "ciorch/os/platform.hpp"

#include "background_writer.hpp"

namespace ciorch::cli {
namespace {

std::optional<BackgroundWriter> writer;
bool errors_share_writer = false;

}  // namespace

UnblockedOutput::UnblockedOutput(const Path& overflow_folder) {
    if (os::is_regular_file(os::standard_output)) return;
    writer.emplace(os::standard_output, overflow_folder);
    errors_share_writer = os::is_same_file(os::standard_output, os::standard_error);
}

UnblockedOutput::~UnblockedOutput() {
    writer.reset();
}

bool print(std::string_view text) {
    if (!writer) return os::write_all(os::standard_output, text, "the output");
    writer->write(text);
    return true;
}

void print_error(std::string_view text) noexcept {
    if (writer && errors_share_writer) {
        writer->write(text);
        return;
    }
    std::ignore = std::fwrite(text.data(), 1, text.size(), stderr);
}

std::string json_text(const Json& value) {
    return json::dump(value, 2) + "\n";
}

void print_warning(std::string_view message) {
    print_error(fmt::format("ciorch: warning: {}\n", printable(message)));
}

bool is_interactive() {
    static const bool interactive =
        os::terminal_size(os::standard_output) && os::environment_variable("TERM") != "dumb";
    return interactive;
}

std::string paint(Colour colour, std::string_view text) {
    static const bool paints = is_interactive() && os::environment_variable("NO_COLOR").empty();
    constexpr std::array codes{"", "31", "32", "33", "34", "2", "1"};
    if (!paints || colour == Colour::plain) return std::string(text);
    return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(colour)), text);
}

std::string format_table(const std::vector<TableRow>& rows, std::string_view indent) {
    std::vector<std::size_t> widths;
    for (const TableRow& row : rows) {
        widths.resize(std::max(widths.size(), row.columns.size()));
        for (std::size_t i = 0; i < row.columns.size(); ++i)
            widths[i] = std::max(widths[i], count_characters(printable(row.columns[i])));
    }
    std::string table;
    for (const TableRow& row : rows) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.columns.size(); ++i) {
            const std::string text = printable(row.columns[i]);
            if (widths[i] > 0)
                line += paint(i == 0 ? row.colour : Colour::plain, text) +
                        std::string(widths[i] - count_characters(text) + 2, ' ');
        }
        table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return table;
}

}  // namespace ciorch::cli
