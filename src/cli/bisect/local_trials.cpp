#include "local_trials.hpp"

#include "ciorch/coordinator/launch.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/shared_library.hpp"

namespace ciorch::cli {
namespace {

git::WorkingTree tree_of(const store::RunRecord& run) {
    auto tree = git::WorkingTree::find(run.provenance.is_served() ? os::current_path() : Path(run.directory));
    if (!tree.head) throw Error("bisect needs a clone of the repository, and {} is not one", tree.root.native());
    return tree;
}

/// What a local run was given, but for the values of secrets, which come from the environment.
Strings options_of_local_run(store::RunId run) {
    const auto request = coordinator::stored_request(*store::open_run_store(store::Home::locate()), run);
    Strings words;
    for (const auto& [name, value] : coordinator::chosen_inputs(request))
        append(words, {"--input", name + "=" + value.to_string()});
    for (const auto& [name, value] : request.contexts["vars"].members())
        append(words, {"--var", name + "=" + value.to_string()});
    for (const auto& [name, value] : request.env) append(words, {"--env", fmt::format("{}={}", name, value)});
    for (const std::string& glob : request.skip_steps) append(words, {"--skip-step", glob});
    if (!request.machine.environments.isolation.empty())
        append(words, {"--isolation", request.machine.environments.isolation});
    return words;
}

Strings command_for(const BisectOptions& options, const store::RunRecord& run, const store::CellRecord& cell) {
    Strings command = os::own_program_files().command;
    append(command, {"run", run.path, "--no-reuse", "--job", cell.id});
    for (const auto& [axis, value] : cell.axes) append(command, {"--matrix", fmt::format("{}={}", axis, value)});
    // A pull request's run would merge each commit into the base, which may have the fault.
    if (!run.event.starts_with("pull_request")) append(command, {"--event", run.event});
    if (!run.provenance.is_served()) {
        const Strings given = options_of_local_run(run.id);
        for (std::size_t i = 0; i + 1 < given.size(); i += 2) {
            if (given[i] != "--isolation" || !contains(options.run_arguments, given[i]))
                append(command, {given[i], given[i + 1]});
        }
    }
    for (const auto& secret : options.execution.secrets) append(command, {"--secret", secret});
    for (const auto& file : options.execution.secret_files) append(command, {"--secret-file", os::absolute(file)});
    for (const auto& variable : options.execution.env) append(command, {"--env", variable});
    append(command, options.run_arguments);
    return command;
}

}  // namespace

LocalTrials::LocalTrials(const BisectOptions& options, HistorySource& history, const store::RunRecord& run,
                         const store::CellRecord& cell)
    : history_(history),
      cell_(cell.cell),
      source_(tree_of(run)),
      scratch_(os::temp_directory_path(), "ciorch-bisect-"),
      git_(git::Git(scratch_.path() / source_.root.filename(), os::environment_variables())
               .with_config("core.hooksPath", "/dev/null")),
      branch_(run.ref.starts_with("refs/heads/") && run.ref != "refs/heads/HEAD"
                  ? run.ref.substr(std::string_view("refs/heads/").size())
                  : "bisect"),
      command_(command_for(options, run, cell)) {
    git_.in(scratch_.path()).run({"clone", "--quiet", "--shared", "--no-checkout", source_.root, git_.folder()});
    // So that it is the same repository, with the same caches.
    git_.run(source_.remote_url.empty() ? Strings{"remote", "remove", "origin"}
                                        : Strings{"remote", "set-url", "origin", source_.remote_url});
}

coordinator::Trial LocalTrials::run_on(const std::string& commit) {
    git_.run({"checkout", "--quiet", "--force", "-B", branch_, commit});
    const Path report = scratch_.path() / "report.json";
    os::remove_tree(report);
    Strings argv = command_;
    append(argv, {"--report", report});
    const os::Captured done = os::capture({argv, os::environment_variables(), git_.folder()}, {}, std::nullopt,
                                          std::numeric_limits<std::size_t>::max());
    if (done.status.code == exit_code::interrupted) throw Error("interrupted");
    const std::string id = json::text(json::parse(os::read_file(report).value_or("")).value_or(nullptr), "id");
    if (id.empty()) return {.commit = commit, .problem = abbreviate(printable(trim(done.errors)), 300)};
    RunState state = history_.read(id);
    return coordinator::Trial::of(state.run.id, std::move(state.cells), cell_, commit);
}

}  // namespace ciorch::cli
