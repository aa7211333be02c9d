#include "ciorch/report/table.hpp"

#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::report;
using namespace std::string_literals;

namespace {

Result<Table> read_speeds(std::string_view text, Strings keys = {"Model"}) {
    return read_table("t.csv", text, {.keys = std::move(keys), .metrics = {{.name = "Speed"}}});
}

/// "first field=speed" for each row, or the error.
std::string speeds(std::string_view text, Strings keys = {"Model"}) {
    const auto table = read_speeds(text, std::move(keys));
    if (!table) return table.error();
    Strings rows;
    for (const auto& row : table->rows) rows.push_back(row.texts[0] + '=' + format_quantity(row.values[0]));
    return join(rows, " ");
}

std::string one_speed(const std::string& text) {
    return speeds("Model\tSpeed\na\t" + text);
}

}  // namespace

TEST_CASE("a table reads the same however it was saved") {
    const std::string text = GENERATE(as<std::string>(), "Model,Speed\na,1.5\nb,2", "Model\tSpeed\na\t1.5\nb\t2\n",
                                      "Model;Speed\r\na;1,5\r\nb;2\r\n", "sep=|\nModel|Speed\na|1.5\nb|2\n",
                                      "\xEF\xBB\xBF\"Model\",\"Speed\"\n\"a\",\"1,5\"\n b , 2 \n",
                                      "\"Results, nightly\nSpeed\n\n model ,SPEED\n\na,1.5\n,\nb,2\n\n",
                                      "Title\nModel,Speed\na,1.5\nTitle\n\xEF\xBB\xBFModel,Speed\nb,2\n",
                                      "Model,Speed,,\na,1.5,,\nb,2\n", ",,\n,Model,Speed\n,a,1.5\n,b,2\n");
    CAPTURE(text);
    CHECK(speeds(text) == "a=1.5 b=2");
    CHECK(read_speeds(text)->columns == Strings{"Model", "Speed"});
}

TEST_CASE("tables read in UTF-16 and Windows-1252") {
    CHECK(speeds("Model,Speed\n\x80\xE9,3 \xB5s\n") == "€é=3 µs");
    std::string wide = "\xFF\xFE";
    for (const char c : "Model\tSpeed\r\na\t1\r\n"s) wide += {c, '\0'};
    CHECK(speeds(wide) == "a=1");
}

TEST_CASE("a table with tabs may have commas, options and empty keys") {
    CHECK(speeds("Flags\tApp\tSpeed\n--no-quantization\tx, y\t41.2 samples/s\n\tx, y\t3 samples/s\n", {}) ==
          "--no-quantization=41.2 samples/s =3 samples/s");
}

TEST_CASE("a table may be a single metric, or have an unnamed column") {
    CHECK(speeds("Speed\n1,5\n", {}) == "1,5=1.5");
    CHECK(speeds("Speed\nModel,Speed\na,1\n", {}) == "a=1");
    CHECK(read_speeds(",Model,Speed\n0,a,1\n")->columns == Strings{"column 1", "Model", "Speed"});
}

TEST_CASE("numbers read as people write them") {
    const std::map<std::string, std::string> readings{{"12%", "12%"},
                                                      {"+3ms", "3 ms"},
                                                      {"−0.5", "-0.5"},
                                                      {"1.5e3 op/s", "1500 op/s"},
                                                      {"1,5E-1", "0.15"},
                                                      {"1,234.5", "1234.5"},
                                                      {"1.234,5", "1234.5"},
                                                      {"1 234,5", "1234.5"},
                                                      {"1'234", "1234"},
                                                      {"1,234,567", "1234567"},
                                                      {"0,123", "0.123"},
                                                      {"1.234", "1.234"},
                                                      {".5", "0.5"},
                                                      {"3 evals", "3 evals"},
                                                      {"2 s/1k", "2 s/1k"},
                                                      {"N/A", ""},
                                                      {"-", ""},
                                                      {"", ""}};
    for (const auto& [text, reading] : readings) CHECK(one_speed(text) == "a=" + reading);
    for (const auto* text :
         {"NaN", "inf", "-inf", "1e999", "1e", "fast", "3/4", "1m30s", "4 ± 1", "1.2.3", "0x1F", "1 2"})
        CHECK_THAT(one_speed(text), has("t.csv:2: ") && has("is not a number"));
}

TEST_CASE("three digits after a mark are read only when the table shows what the mark means") {
    CHECK_THAT(one_speed("1,234"), has("t.csv:2: '1,234' in the column 'Speed' may mean 1234 or 1.234"));
    CHECK_THAT(speeds("Model;Speed\na;1.234\n"), has("may mean"));
    CHECK_THAT(one_speed("1,234\nb\t1.5\nc\t1,5"), has("may mean"));
    CHECK(one_speed("1,234\nb\t1.5") == "a=1234 b=1.5");
    CHECK(one_speed("1,234\nb\t1,5") == "a=1.234 b=1.5");
    CHECK(speeds("Model;Speed\na;1,234\n") == "a=1.234");
    CHECK(speeds("Model;Speed\na;1.234\nb;0,5\n") == "a=1234 b=0.5");
}

TEST_CASE("a table that is malformed or ambiguous fails with its line") {
    CHECK_THAT(speeds("\n"), has("t.csv:1: found no header"));
    CHECK_THAT(speeds("PK\3\4\0\0"s), has("t.csv:1: this is not a text file"));
    CHECK_THAT(speeds("Title\nModel,Speed\n\n"), has("t.csv:2: there are no rows"));
    CHECK_THAT(speeds("Title\nModel,Sped\na,1\n"), has("t.csv:2: no column 'Speed'; did you mean 'Sped'?"));
    CHECK_THAT(speeds("Model,Speed,Speed\na,1,2\n"), has("t.csv:1: there are two columns 'Speed'"));
    CHECK_THAT(speeds("Model,speed,SPEED\na,1,2\n"), has("may both be"));
    CHECK_THAT(speeds("Model,Speed\n\"a\nb\",1\nc\n"), has("t.csv:4: the header has 2 fields and this row 1"));
    CHECK_THAT(speeds("Model,Speed,\na,1,5\n"), has("t.csv:2: the header has 2 fields and this row 3"));
    CHECK_THAT(speeds("Model,Speed\n\"a,1\nb,2\n"), has("t.csv:2: a quote is never closed"));
    CHECK_THAT(speeds("Model,Speed\n\"a\"b,1\n"), has("t.csv:2: text follows a closing quote"));
    CHECK_THAT(speeds("Model,Speed\na,1\nA,1\n a ,2\n"), has("t.csv:4: this row has the same keys as line 2"));
    CHECK_THAT(speeds("a,1\nModel,Speed\nb,2\n"), has("t.csv:1: this looks like a row"));
}

TEST_CASE("any table comes back from each dialect") {
    CHECK(rc::check([] {
        const char separator = *rc::gen::element(',', ';', '\t');
        const auto end = *rc::gen::element<std::string>("\n", "\r\n", "\n\n", separator + "\n"s);
        const auto unit = *rc::gen::element<std::string>("", "%", "samples/s");
        const auto field = [&](const std::string& text) {
            const bool is_plain = text.find_first_of(separator + "\"\n"s) == std::string::npos && any_below(2) == 0;
            return is_plain ? text : '"' + replace_all(text, "\"", "\"\"") + '"';
        };
        std::string text = *rc::gen::element<std::string>("", "\xEF\xBB\xBF", "A title; of, sorts\n");
        text += field("Model") + separator + field("Speed") + end;
        std::vector<std::pair<std::string, double>> rows;
        for (std::size_t i = any_below(6) + 1; i > 0; --i) {
            const auto& [key, speed] = rows.emplace_back(fmt::format("{}{}x", i, *text_over("a,;\t\"\n -")),
                                                         (static_cast<double>(any_below(2'000'000)) - 1e6) / 1000);
            const std::string number =
                replace_all(fmt::format("{} {}", speed, unit), ".", separator == ';' ? "," : ".");
            text += field(key) + separator + field(number) + end;
        }
        const Table table = value_or_throw(read_speeds(text));
        RC_ASSERT(table.rows.size() == rows.size());
        for (std::size_t i = 0; i < rows.size(); ++i) {
            RC_ASSERT(table.rows[i].texts[0] == rows[i].first);
            RC_ASSERT(table.rows[i].values[0]->number == rows[i].second);
            RC_ASSERT(table.rows[i].values[0]->unit == unit);
        }
    }));
}

TEST_CASE("any text is a table with full rows, or fails with a line") {
    CHECK(rc::check([] {
        const auto table = read_speeds("Model,Speed\n" + (*text_over("a1,,.\"\n e-\xE9")).substr(0, 12));
        if (!table) RC_SUCCEED_IF(table.error().starts_with("t.csv:"));
        RC_ASSERT(table.has_value());
        for (const auto& row : table->rows) RC_ASSERT(row.texts.size() == std::size_t{2});
    }));
}
