#include "ciorch/report/table.hpp"

#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::report;
using workflow::Better;
using workflow::Metric;

namespace {

Metric speed_within(double tolerance, bool is_percent = true, Better better = Better::higher) {
    return {"Speed", better, tolerance, is_percent};
}

Table reported(std::string_view csv, std::vector<Metric> metrics = {speed_within(5)}, Strings keys = {}) {
    return value_or_throw(
        read_table("t.csv", csv, {.name = "bench", .keys = std::move(keys), .metrics = std::move(metrics)}));
}

Table in_cell(Table table, const std::string& job, workflow::Pairs axes) {
    table.job = table.cell = job;
    for (const auto& [axis, value] : axes) table.cell += '/' + value;
    table.axes = std::move(axes);
    return table;
}

MergedTable against(const std::vector<Table>& tables, std::vector<Table> baseline) {
    return merge_tables(tables, BaselineTables{7, std::move(baseline)});
}

MergedTable going(const std::string& from, const std::string& to, const Metric& metric = speed_within(5)) {
    return against({reported("Model,Speed\na," + to, {metric})}, {reported("Model,Speed\na," + from, {metric})});
}

Change verdict(const std::string& from, const std::string& to, const Metric& metric = speed_within(5)) {
    return going(from, to, metric).rows.at(0).change;
}

std::vector<Change> changes_in(const MergedTable& table) {
    std::vector<Change> changes;
    changes.reserve(table.rows.size());
    for (const auto& row : table.rows) changes.push_back(row.change);
    return changes;
}

}  // namespace

TEST_CASE("a metric is worse or better only beyond its tolerance") {
    CHECK(verdict("100", "95") == Change::same);
    CHECK(verdict("100", "94.99") == Change::worse);
    CHECK(verdict("100", "105.01") == Change::better);
    CHECK(verdict("1", "1.1", speed_within(0.1, false, Better::lower)) == Change::same);
    CHECK(verdict("1", "1.11", speed_within(0.1, false, Better::lower)) == Change::worse);
    CHECK(verdict("-100", "-104") == Change::same);
    CHECK(verdict("-100", "-106") == Change::worse);
    CHECK(going("-100", "-106").rows[0].metrics[0].percent == -6);
    CHECK(verdict("0", "0") == Change::same);
    CHECK(verdict("0", "-0.001") == Change::worse);
    CHECK_FALSE(going("0", "1").rows[0].metrics[0].percent);
}

TEST_CASE("exactly at any tolerance is the same, and a hair beyond is worse") {
    CHECK(rc::check([] {
        const std::size_t base = any_below(1'000'000) + 1;
        const std::size_t percent = any_below(100);
        const auto metric = speed_within(static_cast<double>(percent), true, Better::lower);
        const std::string from = fmt::format("{}e-3 s", base);
        RC_ASSERT(verdict(from, fmt::format("{}e-2 ms", base * (100 + percent)), metric) == Change::same);
        RC_ASSERT(verdict(from, fmt::format("{}001e-8 s", base * (100 + percent)), metric) == Change::worse);
    }));
}

TEST_CASE("a value that is gone or in another unit is worse") {
    CHECK(verdict("1", "n/a") == Change::worse);
    CHECK(verdict("", "") == Change::same);
    CHECK(verdict("", "1") == Change::added);
    CHECK(verdict("1 MB", "1 GB") == Change::worse);
    CHECK(verdict("1 MB", "1") == Change::worse);
    CHECK(verdict("1", "1.2k") == Change::worse);
    CHECK(verdict("990 ms", "1 s", speed_within(10, false, Better::lower)) == Change::same);
    CHECK(verdict("990 ms", "1.01 s", speed_within(10, false, Better::lower)) == Change::worse);
}

TEST_CASE("a regression is described with its keys, values and tolerance") {
    CHECK(describe_regressions(going("40 op/s", "30 op/s")) ==
          Strings{"Speed for Model=a is 30 op/s, and was 40 op/s (-25%, tolerance 5%)"});
    CHECK_THAT(describe_regressions(going("40", "")).at(0), has("has no value, and was 40"));
    CHECK_THAT(describe_regressions(going("1 MB", "1 GB")).at(0), has("the unit has changed"));
    CHECK(describe_regressions(going("40", "50")).empty());
}

TEST_CASE("rows are matched by key, and the rest are added or missing") {
    const auto now = in_cell(reported("Model,Speed\nb,2\nc,3\n"), "j", {{"cc", "gcc"}});
    const auto old = in_cell(reported("Speed,model\n1,a\n2,b\n"), "j", {{"cc", "gcc"}});
    const auto merged = against({now, in_cell(now, "j", {{"cc", "icc"}})}, {old, in_cell(now, "j", {{"os", "x"}})});
    CHECK(changes_in(merged) == std::vector{Change::same, Change::added, Change::missing, Change::added, Change::added,
                                            Change::missing, Change::missing});
    CHECK(merged.axes == Strings{"cc", "os"});
    CHECK(merged.rows[2].keys == Strings{"a"});
    CHECK(merged.rows[2].metrics[0].baseline->number == 1);
    CHECK(merged.rows[5].axes == Strings{"", "x"});
    CHECK(merged.notes.empty());
    CHECK(changes_in(merge_tables({now}, {})) == std::vector(2, Change::uncompared));
    CHECK(against({}, {old}).name == "bench");
    CHECK(merge_tables({}, {}).rows.empty());
}

TEST_CASE("cells may have columns, metrics and tolerances of their own") {
    const auto cell = [](const char* id, const char* csv, std::vector<Metric> metrics) {
        return in_cell(reported(csv, std::move(metrics), {"Model"}), id, {});
    };
    const auto merged = against(
        {cell("x", "Model,Speed,Size\na,90,1", {speed_within(20), {"Size"}}),
         cell("y", "Model,Note,Speed\na,hi,90", {speed_within(5)})},
        {cell("x", "Model,Speed\na,100", {speed_within(1)}), cell("y", "Model,Speed\na,100", {speed_within(50)})});
    CHECK(changes_in(merged) == std::vector{Change::same, Change::worse});
    CHECK(merged.rows[0].metrics[1].change == Change::added);
    CHECK(merged.rows[1].others == Strings{"hi"});
    CHECK(describe_regressions(merged) == Strings{"Speed for Model=a in y is 90, and was 100 (-10%, tolerance 5%)"});
}

TEST_CASE("what weakens a comparison is noted once") {
    const auto rekeyed = against({reported("Model,Batch,Speed\na,1,1")}, {reported("Model,Speed\na,1")});
    CHECK(changes_in(rekeyed) == std::vector{Change::added, Change::missing});
    CHECK_THAT(rekeyed.notes.at(0), has("from [Model] to [Model, Batch]"));
    CHECK_THAT(against({reported("Model,Speed\na,1")}, {reported("Model,Batch,Speed\na,1,1\na,2,1")}).notes.at(0),
               has("cannot be matched"));
    CHECK_THAT(against({reported("Model,Speed\na,1")}, {reported("Model,Speed\nA,1")}).notes.at(0), has("no row has"));

    auto now = reported("Model,Speed\na,1");
    auto old = now;
    now.hardware = "Xeon";
    old.hardware = "EPYC";
    CHECK(
        against({in_cell(now, "x", {}), in_cell(now, "y", {})}, {in_cell(old, "x", {}), in_cell(old, "y", {})}).notes ==
        Strings{"The hardware differs: Xeon here, and EPYC in the baseline."});
}

TEST_CASE("a table's counterpart has its axes, and is never a guess among several") {
    const workflow::Pairs axes{{"a", "1"}, {"b", "2"}};
    const auto found = [&](const std::string& job, const Strings& old_jobs,
                           const std::string& workflow = "nightly.yml") -> std::string {
        std::vector<Table> baseline{in_cell({}, job, {{"a", "1"}})};
        for (const auto& old : old_jobs)
            baseline.push_back(in_cell({}, old, old == job ? axes : workflow::Pairs{axes[1], axes[0]}));
        const auto* table = counterpart_of(in_cell({.spec = {.baseline = {workflow}}}, job, axes), baseline);
        return table == nullptr ? "none" : table->job;
    };
    CHECK(found("pr/bench", {"night/bench", "pr/bench"}) == "pr/bench");
    CHECK(found("pr/bench", {"other", "night/bench"}) == "night/bench");
    CHECK(found("pr/bench", {"night/bench"}, "") == "none");
    CHECK(found("bench", {"other"}) == "none");
    CHECK(found("bench", {"x/bench", "y/bench"}) == "none");
    CHECK(found("bench", {"x", "y"}) == "none");
    CHECK(found("bench", {}) == "none");
}

TEST_CASE("ten thousand cells are each compared with their own") {
    const auto table = reported("Model,Speed\na,1");
    std::vector<Table> tables;
    for (int i = 0; i < 10'000; ++i) {
        tables.push_back(in_cell(table, "j", {{"n", std::to_string(i)}}));
        tables.back().rows[0].values[0]->number = i % 2 == 0 ? 1 : 100;
    }
    CHECK((changes_in(against(tables, {tables.rbegin(), tables.rend()})) == std::vector(10'000, Change::same)));
}
