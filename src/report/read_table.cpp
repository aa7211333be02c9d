#include <algorithm>
#include <set>
#include <unordered_map>

#include "ciorch/base/encoding.hpp"
#include "ciorch/report/table.hpp"

#include "columns.hpp"
#include "number.hpp"
#include "readable.hpp"
#include "records.hpp"

namespace ciorch::report {
namespace {

/// Finding the header tries every separator on each of these.
constexpr std::size_t most_lines_to_header = 100;
/// Spreadsheets allow as many.
constexpr std::size_t most_columns = 16'384;

std::string quoted_field(std::string_view text) {
    return fmt::format("'{}'", abbreviate(printable(text), 60));
}

void drop_empty_tail(Strings& fields, std::size_t least) {
    while (fields.size() > least && fields.back().empty()) fields.pop_back();
}

bool is_no_value(std::string_view text) {
    return text.empty() || text == "-" || equals_ignoring_case(text, "n/a");
}

/// Which decimal marks occur in numbers that can be read in one way only.
struct DecimalMarks {
    bool point = false;
    bool comma = false;

    void note(const NumberReadings& number) {
        point = point || !number.with_comma;
        comma = comma || !number.with_point;
    }
    bool any() const { return point || comma; }
};

/// Its steps throw Error, which read_table() catches.
class TableReader {
public:
    TableReader(std::string_view file, std::string_view text, const workflow::TableSpec& spec)
        : file_(file), rest_(text), table_{.spec = spec}, wanted_(spec.keys) {
        for (const auto& metric : spec.metrics) wanted_.push_back(metric.name);
    }

    Table read() {
        if (rest_.contains('\0')) fail(1, "this is not a text file; save the table as CSV or TSV");
        find_header();
        name_columns();
        check_titles();
        read_rows();
        settle_unnamed_columns();
        read_metrics();
        check_keys();
        return std::move(table_);
    }

private:
    struct Header {
        std::size_t line = 0;
        char separator = '\t';
        Strings fields;
        /// Of the fields: how many the specification names, and how many are not empty.
        std::size_t known = 0;
        std::size_t named = 0;
    };

    [[noreturn]] void fail(std::size_t line, const std::string& message) const {
        throw Error("{}:{}: {}", file_, line, message);
    }

    Strings take_fields() {
        const auto before = rest_;
        auto fields = take_record(rest_, header_.separator);
        if (!fields) fail(line_, fields.error());
        line_ += static_cast<std::size_t>(std::ranges::count(before.substr(0, before.size() - rest_.size()), '\n'));
        return std::move(*fields);
    }

    /// The first line of `text` as a header, with the separator that fits best.
    Header as_header(std::string_view text, std::size_t line, std::string_view separators) const {
        Header best;
        for (const char separator : separators) {
            auto rest = text;
            Header header{line, separator, take_record(rest, separator).value_or(Strings())};
            drop_empty_tail(header.fields, 0);
            if (header.fields.size() > most_columns) fail(line, fmt::format("more than {} columns", most_columns));
            for (const auto& name : wanted_) header.known += find_columns(header.fields, name).empty() ? 0 : 1;
            for (const auto& field : header.fields) header.named += field.empty() ? 0 : 1;
            if (std::tie(header.known, header.named) > std::tie(best.known, best.named)) best = std::move(header);
        }
        return best;
    }

    void find_header() {
        std::string separators = "\t;,";
        auto text = rest_;
        for (std::size_t line = 1; !text.empty() && line <= most_lines_to_header; ++line) {
            Header header = as_header(text, line, separators);
            std::string_view first = take_line(text);
            if (first.starts_with('"')) first.remove_prefix(1);
            if (line == 1 && first.size() > 4 && equals_ignoring_case(first.substr(0, 4), "sep=")) {
                separators = first.substr(4, 1);
                continue;
            }
            // A line of one field may be a title, even when it has the name of a column.
            const bool is_wider = header.known == header_.known && header_.named < 2 && header.named > header_.named;
            if (header.known > header_.known || is_wider) header_ = std::move(header);
            if (header_.known == wanted_.size() && header_.named > 1) break;
        }
        if (header_.named == 0) fail(1, "found no header; expected a line with the names of the columns, then rows");
    }

    void name_columns() {
        table_.columns = header_.fields;
        std::set<std::string_view> seen;
        for (const auto& field : header_.fields) {
            if (!field.empty() && !seen.insert(field).second && header_.known == wanted_.size())
                fail(header_.line, fmt::format("there are two columns {}; rename one", quoted_field(field)));
        }
        for (const auto& name : wanted_) {
            const auto places = find_columns(table_.columns, name);
            if (places.empty())
                fail(header_.line, fmt::format("no column {}{}", quoted_field(name), other_columns(name)));
            if (places.size() > 1)
                fail(header_.line, fmt::format("{} and {} may both be the column {}; rename one",
                                               quoted_field(table_.columns[places[0]]),
                                               quoted_field(table_.columns[places[1]]), quoted_field(name)));
            std::string& column = table_.columns[places.front()];
            if (column != name && contains(wanted_, column))
                fail(header_.line,
                     fmt::format("{} and {} are one column; name it once", quoted_field(column), quoted_field(name)));
            column = name;
        }
    }

    std::string other_columns(std::string_view name) const {
        Strings names;
        for (const auto& field : header_.fields) {
            if (!field.empty()) names.push_back(abbreviate(printable(field), 60));
        }
        return suggest(name, names);
    }

    /// What stands above the header is dropped, so it must not be a row.
    void check_titles() {
        for (; line_ < header_.line; ++line_) {
            auto text = take_line(rest_);
            titles_.insert(text);
            auto fields = take_record(text, header_.separator).value_or(Strings());
            drop_empty_tail(fields, 0);
            const auto has_number = [&](const workflow::Metric& metric) {
                return read_number(fields[*find_column(table_.columns, metric.name)]).has_value();
            };
            if (fields.size() == table_.columns.size() && !table_.spec.metrics.empty() &&
                std::ranges::all_of(table_.spec.metrics, has_number))
                fail(line_, fmt::format("this looks like a row, but the header comes only on line {}; put the header "
                                        "first",
                                        header_.line));
        }
        take_fields();
    }

    bool repeats_header(const Strings& fields) const {
        return std::ranges::equal(fields, header_.fields, equals_ignoring_case);
    }

    void read_rows() {
        const std::size_t width = table_.columns.size();
        while (!rest_.empty()) {
            // Appending one file to another repeats the title too.
            if (auto after = rest_; titles_.contains(take_line(after))) {
                rest_ = after;
                ++line_;
                continue;
            }
            const std::size_t line = line_;
            Strings fields = take_fields();
            drop_empty_tail(fields, width);
            if (std::ranges::all_of(fields, &std::string::empty) || repeats_header(fields)) continue;
            if (fields.size() != width)
                fail(line, fmt::format("the header has {} fields and this row {}; {}", width, fields.size(),
                                       fields.size() < width ? "is the file cut off? Leave a field empty for no value"
                                                             : "put quotes around a field that has the separator"));
            table_.rows.push_back({std::move(fields)});
            lines_.push_back(line);
        }
        if (table_.rows.empty()) fail(header_.line, "there are no rows below the header; did the step write any?");
    }

    /// An empty column is a spreadsheet's margin. One with values may be the index that pandas writes.
    void settle_unnamed_columns() {
        for (std::size_t place = table_.columns.size(); place-- > 0;) {
            if (!table_.columns[place].empty()) continue;
            if (std::ranges::any_of(table_.rows, [&](const Row& row) { return !row.texts[place].empty(); })) {
                std::string name = fmt::format("column {}", place + 1);
                while (contains(table_.columns, name)) name += '_';
                table_.columns[place] = name;
                continue;
            }
            const auto offset = static_cast<std::ptrdiff_t>(place);
            table_.columns.erase(table_.columns.begin() + offset);
            for (auto& row : table_.rows) row.texts.erase(row.texts.begin() + offset);
        }
    }

    std::optional<NumberReadings> number_at(std::size_t row, std::size_t place) const {
        const std::string& text = table_.rows[row].texts[place];
        if (is_no_value(text)) return {};
        auto number = read_number(text);
        if (!number)
            fail(lines_[row], fmt::format("{} in the column {} is not a number; expected one such as 41.2 or 41.2 ms, "
                                          "or an empty field for no value",
                                          quoted_field(text), quoted_field(table_.columns[place])));
        return number;
    }

    std::optional<Quantity> quantity_at(std::size_t row, std::size_t place, DecimalMarks marks) const {
        const auto number = number_at(row, place);
        if (!number) return {};
        if (!number->with_point) return Quantity{*number->with_comma, number->unit};
        if (!number->with_comma || number->with_comma == number->with_point)
            return Quantity{*number->with_point, number->unit};
        const std::string& text = table_.rows[row].texts[place];
        if (!marks.any()) {
            // The separator implies the usual decimal mark that goes with it, but never a thousands mark.
            const bool has_comma = text[text.find_first_of(".,")] == ',';
            marks = {.point = !has_comma && header_.separator != ';', .comma = has_comma && header_.separator == ';'};
        }
        if (marks.point == marks.comma)
            fail(lines_[row], fmt::format("{} in the column {} may mean {} or {}; write no thousands separators, and "
                                          "more or fewer than three decimals",
                                          quoted_field(text), quoted_field(table_.columns[place]), *number->with_point,
                                          *number->with_comma));
        return Quantity{marks.point ? *number->with_point : *number->with_comma, number->unit};
    }

    void read_metrics() {
        std::vector<std::pair<std::size_t, DecimalMarks>> columns;
        DecimalMarks in_file;
        for (const auto& metric : table_.spec.metrics) {
            auto& [place, marks] = columns.emplace_back(*find_column(table_.columns, metric.name), DecimalMarks());
            for (std::size_t row = 0; row < table_.rows.size(); ++row) {
                if (const auto number = number_at(row, place)) {
                    marks.note(*number);
                    in_file.note(*number);
                }
            }
        }
        for (std::size_t row = 0; row < table_.rows.size(); ++row) {
            for (const auto& [place, marks] : columns)
                table_.rows[row].values.push_back(quantity_at(row, place, marks.any() ? marks : in_file));
        }
    }

    void check_keys() const {
        const Places places = places_of(table_, key_columns(table_));
        std::unordered_map<std::string, std::size_t> line_of_key;
        for (std::size_t row = 0; row < table_.rows.size(); ++row) {
            const auto [first, is_new] = line_of_key.try_emplace(key_of(table_.rows[row], places), lines_[row]);
            if (is_new) continue;
            Strings keys;
            for (const auto& place : places)
                keys.push_back(
                    fmt::format("{}={}", table_.columns[*place], quoted_field(table_.rows[row].texts[*place])));
            fail(lines_[row], fmt::format("this row has the same keys as line {} ({}); add a column that tells them "
                                          "apart to `keys`, or write the row once",
                                          first->second, keys.empty() ? "none" : list_choices(keys)));
        }
    }

    std::string_view file_;
    /// What is still to be read, and the line that it starts on.
    std::string_view rest_;
    std::size_t line_ = 1;
    Table table_;
    /// The names that the specification gives.
    Strings wanted_;
    Header header_;
    std::set<std::string_view> titles_;
    /// For each row.
    std::vector<std::size_t> lines_;
};

}  // namespace

Result<Table> read_table(std::string_view file, std::string_view bytes, const workflow::TableSpec& spec) {
    const std::string text = as_utf8(decode_text_file(bytes));
    try {
        return TableReader(file, text, spec).read();
    } catch (const Error& error) {
        return std::unexpected(error.what());
    }
}

}  // namespace ciorch::report
