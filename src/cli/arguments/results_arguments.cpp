#include "arguments.hpp"

namespace ciorch::cli {
namespace {

void add_output(CLI::App& command, ExportOptions& options) {
    add_value(command, "--format", options.format, "text|csv|markdown|json|html",
              "By default that of FILE's name, or else text");
    add_value(command, "-o,--output", options.file, "FILE", "Write it here");
    add_value(command, "--table", options.table, "NAME", "Write only this table");
    command.add_flag("--all", options.all, "List the tests that have passed too");
    add_server(command, options.server);
}

}  // namespace

void add_result_commands(CommandLine& line) {
    auto [export_command, exporting] = line.add("export", "Write the tests and tables of a run", export_results);
    add_run(export_command, exporting.run);
    add_output(export_command, exporting);
    add_value(export_command, "--page", exporting.page, "JOB", "Write the HTML report that this cell has kept")
        ->excludes("--format", "--table", "--all");

    auto [compare_command, comparing] = line.add("compare", "Compare the results of two runs", compare);
    compare_command.add_option("OLD", comparing.against, "The run that stands for the baseline")->required();
    compare_command.add_option("NEW", comparing.run, "An id, or last")->required();
    add_output(compare_command, comparing);

    line.add("baseline", "Choose what runs are compared with");
    auto [accept_command, accepting] = line.add("baseline accept", "Take a run's results as intended", accept_baseline);
    add_run(accept_command, accepting.run);
    add_server(accept_command, accepting.server);
}

}  // namespace ciorch::cli
