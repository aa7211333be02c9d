#include "ciorch/report/export.hpp"

#include <algorithm>

#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::report;

namespace {

Table measured(std::string_view csv, workflow::Pairs axes = {}, std::string cell = "bench") {
    auto table = value_or_throw(read_table(
        "t.csv", csv, {.name = "speed", .keys = {"Model"}, .metrics = {{"Speed", workflow::Better::higher, 5, true}}}));
    table.axes = std::move(axes);
    table.job = table.cell = std::move(cell);
    return table;
}

MergedTable with_key(const std::string& text) {
    return {.name = text, .keys = {"Key"}, .rows = {{.keys = {text}}}, .notes = {text}};
}

/// With `text` wherever users' text goes.
Results saying(const std::string& text) {
    return {.title = text,
            .notes = {text},
            .attribution = {{.job = text, .test = text, .text = text}},
            .tests = {{.job = text, .cells = {text}, .tests = {{text, "F", {{0, 1, text, "x" + text}}, text}}}},
            .tables = {with_key(text)}};
}

Results nightly_results() {
    TestGrid grid{"unit", {"gcc", "icc"}, 11, 5, 2, 0, 1};
    grid.tests = {{"test_sum", "NK", {{0, 2, "1 != 2", "at sum.py:3"}}, "fails everywhere"}, {"test_io", "RP"}};
    grid.omitted = 2;
    return {.title = "Nightly, run 12: failure",
            .notes = {"A sample."},
            .attribution = {{.job = "unit", .text = "fails with cc=icc"}},
            .tests = {grid},
            .tables = {merge_tables({measured("Model,Speed\na,30\nb,1")},
                                    BaselineTables{11, {measured("Model,Speed\na,40")}})}};
}

}  // namespace

TEST_CASE("a table is laid out with its baseline, and numbers that stay numbers") {
    const workflow::Pairs axes{{"cc", "gcc"}};
    const auto now = measured("Speed,Note,Model\n-30 op/s,\"x, y\",--fast\n1 op/s,,b", axes);
    const auto old = measured("Model,Speed\n--fast,40 op/s\nc,2 op/s", axes);
    CHECK(to_csv(merge_tables({now}, BaselineTables{1, {old}})) ==
          "cc,Model,Note,Speed (op/s),Speed baseline (op/s),Speed change (%),Result\r\n"
          "gcc,'--fast,\"x, y\",-30,40,-175,worse\r\n"
          "gcc,b,,1,,,new\r\n"
          "gcc,c,,,2,,missing\r\n");
    CHECK(lay_out(merge_tables({measured("Model,Speed\na,1 s\nb,2 ms")}, {})) ==
          std::vector<Strings>{{"Model", "Speed"}, {"a", "1 s"}, {"b", "2 ms"}});
}

TEST_CASE("columns have distinct names, and tell cells apart") {
    const auto header = [](const std::vector<Table>& tables) {
        return join(lay_out(merge_tables(tables, BaselineTables())).front(), "|");
    };
    const std::string metric = "Speed|Speed baseline|Speed change (%)|";
    const auto* csv = "Model,Speed\na,1";
    CHECK(header({measured(csv, {{"model", "a"}})}) == "Model|" + metric + "Result");
    CHECK(header({measured(csv, {{"model", "b"}})}) == "matrix.model|Model|" + metric + "Result");
    CHECK(header({measured(csv, {}, "x"), measured(csv, {}, "y")}) == "Cell|Model|" + metric + "Result");
    CHECK(header({measured("Model,Result,result,Speed\na,x,y,1")}) ==
          "Model|Result|result (2)|" + metric + "Comparison");

    auto lenient = measured("Model,Speed\na,2", {{"n", "2"}}, "y");
    lenient.spec.metrics[0].tolerance = 50;
    CHECK(to_csv(merge_tables({measured(csv, {{"n", "1"}}), lenient}, {})) == "n,Model,Speed\r\n1,a,1\r\n2,a,2\r\n");
}

TEST_CASE("no exported text is a formula") {
    for (const std::string text : {"=1+1", "+1", "-1+1", "@A1", "-inf", " =1", "-"})
        CHECK(to_csv(with_key(text)) == "Key\r\n'" + text + "\r\n");
    CHECK(to_csv(with_key("\t1")) == "Key\r\n\"'\t1\"\r\n");
    CHECK(to_csv(with_key("\r\"")) == "Key\r\n\"'\r\"\"\"\r\n");
    CHECK(to_csv(with_key("a;=2\n@b")) == "Key\r\n\"a;'=2\n'@b\"\r\n");
    CHECK(to_csv(with_key("-1.5e3")) == "Key\r\n-1.5e3\r\n");
    CHECK(to_csv({.keys = {"=A1"}}) == "'=A1\r\n");
}

TEST_CASE("any text comes back from exported CSV") {
    CHECK(rc::check([] {
        const std::string text = 'a' + *text_over("b,;\"\n\t") + 'a';
        RC_ASSERT(read_table("t.csv", to_csv(with_key(text)), {.keys = {"Key"}}).value().rows.at(0).texts[0] == text);
    }));
}

TEST_CASE("Markdown and HTML show all of the results") {
    const auto text = GENERATE(to_markdown(nightly_results()), to_html(nightly_results()));
    for (const auto* part :
         {"Nightly, run 12: failure", "A sample.", "fails with cc=icc", "5 passed, 2 failed, 1 flaky",
          "2 tests with no failure", "test_sum", "✗ new: new failure", "already failing", "gcc and 1 more", "1 != 2",
          "at sum.py:3", "fails everywhere", "1 worse, 1 new", "-25"})
        CHECK_THAT(text, has(part));
}

TEST_CASE("users' text is no markup in Markdown") {
    CHECK_THAT(to_markdown(saying("a|b\n*c* <i> [x](http://y) snake_case _z")),
               has(R"(| a\|b \*c\* &lt;i&gt; \[x\](http\://y) snake_case \_z |)"));
    CHECK_THAT(to_markdown(saying("1. x")), has("> 1\\. x"));
    CHECK_THAT(to_markdown(saying("\n```\n")), has("````text\nx\n```\n````\n"));
}

TEST_CASE("users' text adds no markup to the HTML page, which loads nothing") {
    const std::string plain = to_html(saying("x"));
    CHECK_THAT(plain, has("default-src 'none'") && !has("<script") && !has("src=") && !has("url("));
    CHECK(rc::check([&] {
        const std::string page = to_html(saying('x' + *text_over("<>\"'&a\n")));
        for (const char c : {'<', '>', '"', '\''})
            RC_ASSERT(std::ranges::count(page, c) == std::ranges::count(plain, c));
    }));
}
