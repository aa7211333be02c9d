#include "ciorch/report/reference.hpp"

#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::report;

namespace {

Table timings(const std::string& text) {
    return read_table("t.csv", text, {"t", "t.csv", {"m"}, {{"s", workflow::Better::lower, 5, true}}}).value();
}

bool is_regression(const Table& table, const Reference& reference) {
    return !describe_regressions(merge_tables({table}, BaselineTables{0, {reference.table}})).empty();
}

}  // namespace

TEST_CASE("no value passes that is far above the best or the last one that has passed") {
    CHECK(rc::check([] {
        int last = 1000;
        int best = last;
        Reference reference = make_reference(timings("m,s\nother,1\na,1000\n"), 0, {});
        for (const int step : *rc::gen::container<std::vector<int>>(rc::gen::inRange(-70, 70))) {
            const bool is_cut = step % 7 == 0;
            const int value = last + (last * step / 1000);
            const Table table = timings(is_cut ? "m,s\nother,1\n" : fmt::format("m,s\nother,1\na,{}\n", value));
            if (is_regression(table, reference)) {
                RC_ASSERT(!is_cut && value * 100 > best * 105);
                continue;
            }
            reference = make_reference(table, 1, reference);
            if (is_cut) continue;
            RC_ASSERT(value * 100 <= last * 105);
            RC_ASSERT(value * 95 <= best * 105);
            last = value;
            best = std::min(best, value);
        }
    }));
}

TEST_CASE("a reference follows a change of unit and of the order of columns") {
    const Reference first = make_reference(timings("m,s\na,1 s\nb,2 s\n"), 1, {});
    const Reference second = make_reference(timings("s,note,m\n1040 ms,x,a\n"), 2, first);
    CHECK(format_quantity(second.table.rows.at(0).values.at(0)) == "1000 ms");
    CHECK(is_regression(timings("m,s\na,1060 ms\n"), second));
    CHECK(is_regression(timings("m,s\nb,2200 ms\n"), second));
    CHECK(!is_regression(timings("m,s\na,1040 ms\nb,2 s\n"), second));
}

TEST_CASE("rows whose keys never come back do not pile up") {
    std::optional<Reference> reference;
    for (int run = 0; run < 4; ++run) {
        std::string text = "m,s\n";
        for (int row = 0; row < 400; ++row) text += fmt::format("{}-{},1\n", run, row);
        reference = make_reference(timings(text), run, reference);
    }
    CHECK(reference->table.rows.size() == 1400);
    CHECK(reference->table.rows.back().texts.front() == "0-199");
}
