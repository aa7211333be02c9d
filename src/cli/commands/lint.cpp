#include <atomic>
#include <thread>

#include "ciorch/os/platform.hpp"
#include "ciorch/plan/portability.hpp"

#include "../commands.hpp"
#include "../running/workflow_files.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

struct Verdict {
    int code = exit_code::success;
    /// The diagnostics, or why the file could not be read.
    std::string text;
    expr::Array problems;
};

/// A file in some repository's workflow folder calls the workflows of that repository.
Path root_for(const Path& file, const Path& fallback) {
    const Path holder = os::absolute(file).lexically_normal().parent_path().parent_path();
    return holder.filename() == ".github" || holder.filename() == ".ciorch" ? holder.parent_path() : fallback;
}

Verdict check_file(const Path& file, const Path& root, const LintOptions& options) {
    try {
        workflow::LoadedWorkflow loaded = load_workflow_file(file, file, root_for(file, root));
        if (options.for_github) plan::check_for_github(loaded);
        Verdict verdict{loaded.diagnostics.has_errors() ? exit_code::failure : exit_code::success,
                        options.json ? "" : loaded.render_diagnostics()};
        for (const auto& [position, severity, message] : loaded.diagnostics.all()) {
            verdict.problems.emplace_back(expr::Object{{"file", file.native()},
                                                       {"line", position.line},
                                                       {"column", position.column},
                                                       {"severity", severity == Severity::error ? "error" : "warning"},
                                                       {"message", message}});
        }
        return verdict;
    } catch (const std::exception& error) {
        return {exit_code::misuse, fmt::format("ciorch: error: {}\n", error.what())};
    }
}

}  // namespace

int lint(const LintOptions& options) {
    const Path root = repository_root(os::current_path());
    const std::vector<Path> files = find_workflow_files(options.files, root);
    std::vector<Verdict> verdicts(files.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t i = next++; i < files.size(); i = next++) verdicts[i] = check_file(files[i], root, options);
    };
    {
        std::vector<std::jthread> helpers;
        while (helpers.size() + 1 < std::min<std::size_t>(os::cpu_count(), files.size())) helpers.emplace_back(work);
        work();
    }

    int code = exit_code::success;
    expr::Array problems;
    for (const Verdict& verdict : verdicts) {
        code = std::max(code, verdict.code);
        problems.insert(problems.end(), verdict.problems.begin(), verdict.problems.end());
        if (verdict.code == exit_code::misuse) {
            print_error(verdict.text);
        } else {
            print(verdict.text);
        }
    }
    if (options.json) print(json_text(expr::Value(problems).json()));
    return code;
}

}  // namespace ciorch::cli
