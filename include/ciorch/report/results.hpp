// What a run's reports say. The member names are the public JSON.
#pragma once

#include "ciorch/report/attribution.hpp"
#include "ciorch/report/table.hpp"

namespace ciorch::report {

struct TestMessage {
    /// The first cell that gave it, as a place in TestGrid::cells, and how many did.
    std::size_t cell = 0;
    std::size_t count = 1;
    std::string message;
    std::string details;
};
BOOST_DESCRIBE_STRUCT(TestMessage, (), (cell, count, message, details))

struct TestRow {
    std::string name;
    /// A letter for each cell: P passed, S skipped, R flaky, `-` not reported; and for a failure, N when it is new
    /// against the baseline, K when it failed there too, and F when there is nothing to compare with.
    std::string outcomes;
    /// The first few that differ.
    std::vector<TestMessage> messages;
    /// Attribution::text; empty unless it has failed in a job of several cells.
    std::string attribution;
};
BOOST_DESCRIBE_STRUCT(TestRow, (), (name, outcomes, messages, attribution))

/// Tests by cells, for one job.
struct TestGrid {
    std::string job;
    Strings cells;
    std::optional<std::int64_t> baseline;
    /// Over all tests and cells.
    std::size_t passed = 0;
    std::size_t failed = 0;
    std::size_t skipped = 0;
    std::size_t flaky = 0;
    /// Those with new failures come first, then other failures, then flaky ones.
    std::vector<TestRow> tests;
    /// How many tests are left out, since they neither failed nor were flaky.
    std::size_t omitted = 0;
    /// The counts say nothing of these.
    std::size_t cells_without_tests = 0;
};
BOOST_DESCRIBE_STRUCT(TestGrid, (),
                      (job, cells, baseline, passed, failed, skipped, flaky, tests, omitted, cells_without_tests))

struct Results {
    std::int64_t run = 0;
    /// Such as "Nightly, run 12: failure". After "success" come the caveats.
    std::string title;
    /// Sentences on the run as a whole, such as that it was a sample.
    Strings notes;
    std::vector<Attribution> attribution;
    std::vector<TestGrid> tests;
    std::vector<MergedTable> tables;
    /// Only in a comparison of two runs: the cells that have failed only here, or have succeeded only there.
    std::size_t newly_failed_cells = 0;
    /// Whether a stored report could not be read, which one of the notes explains.
    bool is_incomplete = false;
    /// What neither a conclusion of success nor a count of passed tests would show, such as "1 cell did not run".
    Strings caveats;
};
BOOST_DESCRIBE_STRUCT(Results, (),
                      (run, title, notes, attribution, tests, tables, newly_failed_cells, is_incomplete, caveats))

}  // namespace ciorch::report
