#include "arguments.hpp"

namespace ciorch::cli {
namespace {

void add_output(CLI::App& command, ExportOptions& options) {
    add_value(command, "--format", options.format, "text|csv|markdown|json|html",
              "The output format; by default taken from FILE's extension, or else text");
    add_value(command, "-o,--output", options.file, "FILE", "Write the output to this file");
    add_value(command, "--table", options.table, "NAME", "Write only this table");
    command.add_flag("--all", options.all, "Also list the tests that passed");
    add_server(command, options.server);
}

template <class Options>
void add_cell(CLI::App& command, Options& options) {
    add_run(command, options.run);
    command.add_option("CELL", options.job, "A cell's key, a job id or a glob; by default the cell that has failed");
    add_server(command, options.server);
}

void add_diagnosis_commands(CommandLine& line) {
    auto [why_command, asking] =
        line.add("why", "Show what changed since a cell last passed, and why its result was not reused", why);
    add_cell(why_command, asking);
    why_command.add_flag("--json", asking.json, "Print JSON");

    auto [tests_command, listing] =
        line.add("tests", "Show a cell's tests over its last runs, and mark the flaky ones", show_test_history);
    add_cell(tests_command, listing);
    add_value(tests_command, "--test", listing.test, "GLOB",
              "The tests to show; by default those that failed in any of the runs");
    tests_command.add_flag("--json", listing.json, "Print JSON");

    auto [bisect_command, seeking] = line.add("bisect", "Find the commit that broke a cell", bisect);
    add_cell(bisect_command, seeking);
    bisect_command.get_option("CELL")->required()->description("A cell's key, a job id or a glob");
    add_value(bisect_command, "--test", seeking.test, "NAME", "Judge each commit by this test only")
        ->excludes(add_value(bisect_command, "--metric", seeking.metric, "NAME",
                             "Judge each commit by this metric of a result table"));
    add_value(bisect_command, "--good", seeking.good, "COMMIT",
              "A known good commit; by default the one on which the cell last passed");
    add_value(bisect_command, "--bad", seeking.bad, "COMMIT", "A known bad commit; by default the run's commit");
    add_given_values(bisect_command, seeking.execution);
    bisect_command.add_option("OPTION", seeking.run_arguments,
                              "After --, further options for each local 'ciorch run', such as --input");

    auto [usage_command, counting] =
        line.add("usage", "Show CPU hours, GPU hours and waiting time by repository and workflow", show_usage);
    add_value(usage_command, "--days", counting.days, "N", "Count the runs of the last N days")
        ->check(CLI::Range(1, 3650).description(""))
        ->capture_default_str();
    add_value(usage_command, "--repo", counting.repository, "OWNER/NAME|DIR", "Count only the runs of this repository");
    usage_command.add_flag("--json", counting.json, "Print JSON");
    add_server(usage_command, counting.server);
}

}  // namespace

void add_result_commands(CommandLine& line) {
    add_diagnosis_commands(line);
    auto [export_command, exporting] =
        line.add("export", "Export the test results and result tables of a run", export_results);
    add_run(export_command, exporting.run);
    add_output(export_command, exporting);
    add_value(export_command, "--page", exporting.page, "JOB", "Write the HTML report that this cell saved")
        ->excludes("--format", "--table", "--all");

    auto [compare_command, comparing] = line.add("compare", "Compare the results of two runs", compare);
    compare_command.add_option("OLD", comparing.against, "The run to use as the baseline")->required();
    compare_command.add_option("NEW", comparing.run, "The id of the run to compare with it, or 'last'")->required();
    add_output(compare_command, comparing);

    line.add("baseline", "Manage the baseline that a run's results are compared with");
    auto [accept_command, accepting] =
        line.add("baseline accept", "Accept a run's results as the new baseline", accept_baseline);
    add_run(accept_command, accepting.run);
    add_server(accept_command, accepting.server);
}

}  // namespace ciorch::cli
