// `ciorch run --watch` starts `ciorch run` again whenever the working tree has changed.

#include "ciorch/git/working_tree.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/shared_library.hpp"

#include "../commands.hpp"
#include "../running/waiting.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

/// From each file that a run would get, and each workflow that is named, to its size, mode and time.
StringMap file_states(const git::WorkingTree& tree, const RunOptions& options) {
    std::vector<Path> files =
        map_items(options.selection.files, [](const std::string& file) { return os::absolute(file); });
    for (const std::string& entry :
         git::split_entries(tree.git().run({"ls-files", "-z", "--cached", "--others", "--exclude-standard"})))
        files.push_back(tree.root / entry);
    const std::string& report = options.execution.report_file;
    if (!report.empty()) std::erase(files, os::weakly_canonical(os::absolute(report)));
    StringMap states;
    for (const Path& file : files) {
        std::error_code missing;
        states[file] = fmt::format("{} {} {}", std::filesystem::file_size(file, missing),
                                   static_cast<int>(os::symlink_status(file, missing).permissions()),
                                   std::filesystem::last_write_time(file, missing).time_since_epoch().count());
    }
    return states;
}

os::Command command_of_one_run(const RunOptions& options) {
    os::Command command{os::own_program_files().command, os::environment_variables()};
    append(command.argv, filter_items(options.arguments, [](const std::string& word) {
               return word != "--watch" && !word.starts_with("--watch=");
           }));

    const bool can_resume =
        !options.server.url.empty() || (options.execution.pool.name.empty() && os::has_linux_features());
    const auto command_name = std::ranges::find(command.argv, "run");
    if (can_resume && !options.resume.resumes && command_name != command.argv.end())
        command.argv.insert(command_name + 1, "--resume");
    return command;
}

/// On Windows the run has a console of its own, which only a helper can signal.
void stop_run(os::Pid run, os::Signal signal) {
    if (!is_windows) {
        os::signal_process(run, signal);
        return;
    }
    Strings helper = os::own_program_files().command;
    append(helper, {"inside", "interrupt", std::to_string(run)});
    os::capture({helper, os::environment_variables()}, {}, std::chrono::seconds(10));
}

}  // namespace

int watch(const RunOptions& options) {
    constexpr Duration shortest_interval{25};
    const auto tree = git::WorkingTree::find(os::current_path());
    if (tree.common_dir.empty()) throw Error("--watch needs a git repository, to know which files to ignore");
    const os::Command command = command_of_one_run(options);

    os::ProcessTree children;
    os::EventLoop loop;
    std::optional<os::Pid> running;
    bool is_interrupted = false;
    const auto interrupts = loop.on_interrupt([&] {
        is_interrupted = true;
        if (running) stop_run(*running, os::Signal::interrupt);
    });
    StringMap seen;
    bool is_due = true;
    while (running || !is_interrupted) {
        const Duration start = os::monotonic_now();
        StringMap states = is_interrupted ? seen : file_states(tree, options);
        // An editor or git may write many files in turn, so the run starts once they have stopped.
        const bool has_changed = !seen.empty() && states != seen;
        seen = std::move(states);
        if (has_changed && !std::exchange(is_due, true) && running) stop_run(*running, os::Signal::terminate);
        for (const auto& [pid, status] : children.reap()) {
            if (pid != running) continue;
            running.reset();
            if (!is_due && !is_interrupted) print("\nWaiting for a file to change. Ctrl-C ends this.\n");
        }
        if (is_due && !has_changed && !running && !is_interrupted) {
            running = os::spawn(command, {os::standard_output, os::standard_error});
            is_due = false;
        }
        // In a large tree, looking takes at most a tenth of a core.
        run_for(loop, has_changed ? shortest_interval : std::max(shortest_interval, 9 * (os::monotonic_now() - start)));
    }
    return exit_code::interrupted;
}

}  // namespace ciorch::cli
