#include "../commands/results.hpp"
#include "arguments.hpp"

namespace ciorch::cli {
namespace {

struct ResultOptions {
    ExportOptions exporting;
    ControlOptions accepting;
};

void add_output(CLI::App& command, ExportOptions& options) {
    command.add_option("--format", options.format, "By default that of FILE's name, or else text")
        ->type_name("text|csv|markdown|json|html");
    command.add_option("-o,--output", options.file, "Write it here")->type_name("FILE");
    command.add_option("--table", options.table, "Write only this table")->type_name("NAME");
    command.add_flag("--all", options.all, "List the tests that have passed too");
    add_server(command, options.server);
}

}  // namespace

std::shared_ptr<void> add_result_commands(CLI::App& app, Chosen& chosen) {
    auto options = std::make_shared<ResultOptions>();
    ExportOptions& exporting = options->exporting;

    CLI::App& export_command =
        add_command(app, chosen, "export", "Write the tests and tables of a run", export_results, exporting);
    add_run(export_command, exporting.run);
    add_output(export_command, exporting);
    export_command.add_option("--page", exporting.page, "Write the HTML report that this cell has kept")
        ->type_name("JOB")
        ->excludes("--format", "--table", "--all");

    CLI::App& compare_command =
        add_command(app, chosen, "compare", "Compare the results of two runs", compare, exporting);
    compare_command.add_option("OLD", exporting.against, "The run that stands for the baseline")->required();
    compare_command.add_option("NEW", exporting.run, "An id, or last")->required();
    add_output(compare_command, exporting);

    CLI::App& baseline_command =
        *app.add_subcommand("baseline", "Choose what runs are compared with")->require_subcommand(1);
    CLI::App& accept_command = add_command(baseline_command, chosen, "accept", "Take a run's results as intended",
                                           accept_baseline, options->accepting);
    add_run(accept_command, options->accepting.run);
    add_server(accept_command, options->accepting.server);
    return options;
}

}  // namespace ciorch::cli
