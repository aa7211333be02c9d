#include "engine.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <unistd.h>

#include "ciorch/agent/local_agent.hpp"
#include "ciorch/coordinator/local_supplies.hpp"
#include "ciorch/os/system.hpp"

#include "machine.hpp"
#include "run_json.hpp"
#include "settings.hpp"
#include "summary.hpp"
#include "view.hpp"

namespace ciorch::cli {
namespace {

/// Shows the runs, and keeps what is printed once all have ended.
class Watcher : public coordinator::Observer {
public:
    Watcher(View& view, bool names_workflows, bool reports)
        : view_(view), names_workflows_(names_workflows), reports_(reports) {}

    void cell_changed(const store::RunRecord& run, const store::CellRecord& cell) override {
        view_.cell_changed(name_in(run, cell), cell);
    }

    void cell_wrote(const store::RunRecord& run, const store::CellRecord& cell, std::string_view text) override {
        view_.cell_wrote(name_in(run, cell), cell, text);
    }

    void warn(const std::string& message) override {
        if (!warnings_.insert(message).second) return;
        view_.make_way();
        print_warning(message);
    }

    void run_finished(const store::RunRecord& run, const coordinator::Cells& cells,
                      const std::string& misuse) override {
        summaries_[run.id] = summarise(run, cells);
        if (reports_) report_ = json_text(run_to_json(run, cells));
        conclusion_ = combine(conclusion_, run.conclusion.value_or(Conclusion::failure));
        if (summaries_.size() == 1 || misuse.empty()) misuse_ = misuse;
    }

    int conclude(const Path& report_file) {
        view_.make_way();
        for (const auto& [id, summary] : summaries_) print("\n" + summary);
        if (reports_ && os::is_same_file(STDOUT_FILENO, report_file)) {
            print(report_);
        } else if (reports_) {
            os::write_file(report_file, report_);
        }
        if (!misuse_.empty()) throw Error("{}", misuse_);
        if (conclusion_ == Conclusion::not_run) return exit_code::not_run;
        return conclusion_ == Conclusion::failure || conclusion_ == Conclusion::cancelled ? exit_code::failure
                                                                                          : exit_code::success;
    }

private:
    std::string name_in(const store::RunRecord& run, const store::CellRecord& cell) const {
        return names_workflows_ ? run.workflow + " / " + cell.name : cell.name;
    }

    View& view_;
    bool names_workflows_;
    bool reports_;
    std::set<std::string> warnings_;
    std::map<store::RunId, std::string> summaries_;
    std::string report_;
    /// Empty when `--matrix` has matched in any run.
    std::string misuse_;
    Conclusion conclusion_ = Conclusion::skipped;
};

coordinator::MachineOptions with_options_of(const Execution& execution, coordinator::MachineOptions machine) {
    coordinator::MachineOptions given = execution.machine;
    std::ranges::copy_if(execution.secret_files, std::back_inserter(given.environments.hidden),
                         [](const auto& file) { return std::filesystem::is_regular_file(file); });
    apply_machine_options(given, machine);
    return machine;
}

bool may_ask_for_numa(const coordinator::Launch& launch) {
    return std::ranges::any_of(launch.workflows->workflows(), [](const auto& named) {
        return std::ranges::any_of(named.second->jobs, [](const workflow::Job& job) { return job.resources.is_set(); });
    });
}

void add_names(Strings& names, const StringMap& values) {
    for (const auto& [name, value] : values) {
        if (!contains(names, name)) names.push_back(name);
    }
}

}  // namespace

void check(const Execution& execution) {
    if (!execution.report_file.empty()) {
        const Path report = std::filesystem::absolute(execution.report_file);
        if (os::is_folder(report) || !os::is_folder(report.parent_path()))
            throw Error("--report: cannot write {}: it is a folder, or its folder does not exist", report.string());
        if (std::filesystem::is_regular_file(std::filesystem::symlink_status(report))) {
            const std::string start = os::read_file(report, 64).value_or("");
            if (!trim(start).empty() && !trim(start).starts_with('{'))
                throw Error("--report would replace {}, which is not JSON", report.string());
            std::filesystem::remove(report);
        }
    }
    check_machine_options(execution.machine);
}

void apply(const Execution& execution, coordinator::Launch& launch) {
    coordinator::RunRequest& request = launch.request;
    Assignments secrets = parse_or_inherit(execution.secrets, "--secret");
    launch.secrets = std::move(secrets.given);
    launch.secrets.merge(secrets.inherited);
    for (const auto& file : std::views::reverse(execution.secret_files)) launch.secrets.merge(read_secret_file(file));
    add_names(request.secret_names, launch.secrets);

    Assignments env = parse_or_inherit(execution.env, "--env");
    launch.passed_env = std::move(env.inherited);
    for (auto& [name, value] : env.given) {
        // What holds a secret is not to be stored.
        const auto is_in_it = [&value](const auto& secret) {
            return !secret.second.empty() && value.contains(secret.second);
        };
        (std::ranges::any_of(launch.secrets, is_in_it) ? launch.passed_env : request.env)[name] = value;
    }
    std::erase_if(request.passed_env_names, [&](const auto& name) { return env.given.contains(name); });
    for (const auto& [name, value] : launch.passed_env) request.env.erase(name);
    add_names(request.passed_env_names, launch.passed_env);

    request.debug = request.debug || execution.debug;
}

Engine::Engine(const store::Home& home, const Execution& execution, coordinator::MachineOptions machine)
    : execution_(execution),
      machine_(with_options_of(execution, std::move(machine))),
      launcher_(prepare_host(home, machine_.environments), coordinator::local_supplies(home)),
      store_(home) {}

int Engine::run(std::vector<coordinator::Launch> launches, const std::function<void()>& on_recorded) {
    const UnblockedOutput output(store_.home().cache);
    os::EventLoop loop;
    const auto view = is_interactive() && !execution_.verbose ? make_live_view(loop) : make_plain_view();
    Watcher watcher(*view, launches.size() > 1, !execution_.report_file.empty());
    agent::LocalAgent agent(launcher_, loop);
    coordinator::Coordinator coordinator(
        store_, agent, describe_machine(machine_, std::ranges::any_of(launches, may_ask_for_numa)), loop, watcher);

    bool is_interrupted = false;
    const auto interrupts = loop.on_interrupt([&] {
        const bool at_once = std::exchange(is_interrupted, true);
        view->make_way();
        print_error(at_once ? "ciorch: stopping at once\n"
                            : "ciorch: cancelling; press Ctrl-C again to stop at once\n");
        coordinator.cancel_all(at_once, "interrupted");
    });
    for (coordinator::Launch& launch : launches) {
        launch.request.machine = machine_;
        coordinator.submit(std::move(launch));
    }
    on_recorded();
    loop.run_until([&] { return coordinator.is_idle(); });
    const int code = watcher.conclude(execution_.report_file);
    return is_interrupted ? exit_code::interrupted : code;
}

}  // namespace ciorch::cli
