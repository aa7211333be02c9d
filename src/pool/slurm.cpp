// Jobs are found by their names, so no accounting database is needed. Each writes to NAME.log in the pool's folder,
// where its node has that.

#include <map>
#include <set>

#include "ciorch/environment/storage_credentials.hpp"
#include "ciorch/os/bundle.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/shared_library.hpp"

#include "backends.hpp"

namespace ciorch::pool {
namespace {

AgentStatus::State state_in_slurm(std::string_view state) {
    if (contains({"TIMEOUT", "OUT_OF_MEMORY", "DEADLINE"}, state)) return AgentStatus::State::failed;
    if (contains({"BOOT_FAIL", "CANCELLED", "COMPLETED", "FAILED", "NODE_FAIL", "PREEMPTED", "REVOKED", "SPECIAL_EXIT"},
                 state))
        return AgentStatus::State::lost;
    return contains({"RUNNING", "COMPLETING"}, state) ? AgentStatus::State::running : AgentStatus::State::waiting;
}

/// By Slurm's own phrases. A site's plugin may end a final refusal with "try again", and that would stop the whole
/// pool.
bool is_temporary(std::string_view message) {
    const bool is_away =
        contains_any(message, {"Unable to contact slurm controller", "Socket timed out", "Connection timed out",
                               "Zero Bytes were transmitted", "standby mode", "Communication connection failure",
                               "Communication shutdown failure", "Message send failure", "Message receive failure",
                               "Unexpected message received", "Unexpected missing socket", "quiesce timeout",
                               "Process is shutting down", "Munge"});
    const bool is_busy = contains_any(
        message, {"temporarily", "Unable to create job record", "MaxJobCount limit reached", "RPC rate limit",
                  "Rate limit exceeded", "MaxSubmitJob", "GrpSubmitJobs", "I/O error writing script"});
    const bool is_in_maintenance = contains_any(message, {"System submissions disabled", "(inactive or drain)"});
    return is_away || is_busy || is_in_maintenance;
}

/// Without those of the user's defaults that would hide jobs, ask before cancelling, make several jobs of one, or wait
/// for its end. All three commands are to mean the same cluster.
StringMap slurm_variables() {
    StringMap variables = backend_variables();
    if (variables.contains("SBATCH_CLUSTERS")) variables.emplace("SLURM_CLUSTERS", variables.at("SBATCH_CLUSTERS"));
    // An id could be that of another job on the other cluster, which scancel would end too.
    if (const std::string names = value_of(variables, "SLURM_CLUSTERS"); names.contains(',') || names == "all")
        throw Error("a Slurm pool uses one cluster, and SLURM_CLUSTERS or SBATCH_CLUSTERS names several");
    // A job gets the variables that sbatch has.
    variables = environment::without_storage_credentials(std::move(variables));
    std::erase_if(variables, [](const auto& each) {
        return each.first.starts_with("SQUEUE_") || each.first.starts_with("SCANCEL_") ||
               contains({"SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SBATCH_WAIT"}, each.first);
    });
    return variables;
}

class SlurmBackend : public PoolBackend {
public:
    SlurmBackend(SlurmSettings settings, Identity identity)
        : settings_(std::move(settings)), identity_(std::move(identity)) {
        if (settings_.program.empty()) {
            const auto bundle = os::Bundle::own();
            settings_.program = bundle ? bundle->launcher() : os::own_program_files().program;
        }
        for (const char* program : {"sbatch", "squeue", "scancel"}) {
            if (!os::find_program(program, os::environment_variable("PATH")))
                throw Error("a Slurm pool needs {}, which is not on the PATH", program);
        }
    }

    void start(const Request& request) override {
        const os::Captured done = run_backend_command({arguments_for(request), variables_}, script_for(request));
        if (done.status.ok()) return;
        const std::string message = replace_all(done.errors, "sbatch: error: ", "");
        if (is_temporary(message)) throw Outage("{}", message);
        throw Error("{}", describe_failure("sbatch", done.status, message));
    }

    AgentStatuses list() override {
        // In a federation, a job that a sibling runs is REVOKED here.
        const std::string lines =
            run({"squeue", "--federation", "--all", "--noheader", "--states=all", "--me", "--format=%i|%j|%T|%r"});
        AgentStatuses statuses;
        std::set<std::string> still_listed;
        live_ids_.clear();
        for (const std::string& line : nonblank_lines(lines)) {
            const Strings fields = split(line, '|');
            if (fields.size() < 4 || !fields[1].starts_with(identity_.prefix)) continue;
            const std::string& name = fields[1];
            const AgentStatus::State state = state_in_slurm(fields[2]);
            if (state == AgentStatus::State::waiting || state == AgentStatus::State::running) {
                live_ids_[name].push_back(fields[0]);
                statuses[name] = {state, state == AgentStatus::State::waiting ? waiting_reason(fields[2], fields[3])
                                                                              : connection_problem(name)};
            } else if (stopped_.contains(name)) {
                still_listed.insert(name);
            } else {
                statuses.try_emplace(name, AgentStatus{state, fmt::format("Slurm's job {} is {}{}", fields[0],
                                                                          fields[2], last_log_line(name))});
            }
        }
        stopped_ = std::move(still_listed);
        remove_other_logs(statuses);
        return statuses;
    }

    void stop(const Strings& names) override {
        Strings argv{"scancel", "--quiet"};
        for (const std::string& name : names) {
            if (live_ids_.contains(name)) {
                append(argv, live_ids_.at(name));
            } else {
                stopped_.insert(name);
            }
        }
        if (argv.size() > 2) run(argv);
    }

private:
    std::string run(const Strings& argv) const {
        const os::Captured done = run_backend_command({argv, variables_});
        if (!done.status.ok()) throw Outage("{}", describe_failure(argv[0], done.status, done.errors));
        return done.output;
    }

    static std::string waiting_reason(const std::string& state, const std::string& reason) {
        if (contains_any(reason, {"PartitionTimeLimit", "MaxWallDurationPerJob"}))
            return reason + "; lower the job's timeout-minutes";
        return reason == "None" ? state : reason;
    }

    Path log_of(const std::string& name) const { return identity_.folder / (name + ".log"); }

    std::string last_log_line(const std::string& name) const {
        const Strings lines = nonblank_lines(os::read_file(log_of(name), std::size_t{1} << 20U).value_or(""));
        return lines.empty() ? "" : "; it last said: " + lines.back();
    }

    std::string connection_problem(const std::string& name) const {
        const std::string words = last_log_line(name);
        return words.ends_with("trying again") ? "the agent does not reach the server" + words : "";
    }

    void remove_other_logs(const AgentStatuses& statuses) const {
        for (const Path& file : os::list_folder(identity_.folder)) {
            if (file.extension() == ".log" && !statuses.contains(file.stem())) os::remove_tree(file);
        }
    }

    Strings arguments_for(const Request& request) const {
        const Resources& wanted = request.job.resources;
        Strings argv{"sbatch"};
        for (const auto& [option, value] : {std::pair{"partition", settings_.partition},
                                            {"account", settings_.account},
                                            {"qos", settings_.qos},
                                            {"constraint", settings_.constraint}}) {
            if (!value.empty()) argv.push_back(fmt::format("--{}={}", option, value));
        }
        append(argv, settings_.options);
        constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;
        if (wanted.gpus > 0) argv.push_back(fmt::format("--gres=gpu:{}", wanted.gpus));
        if (wanted.cpus > 0) argv.push_back(fmt::format("--cpus-per-task={}", wanted.cpus));
        if (wanted.memory > 0) argv.push_back(fmt::format("--mem={}M", (wanted.memory + mebibyte - 1) / mebibyte));
        if (wanted.exclusive) argv.emplace_back("--exclusive");
        append(
            argv,
            {"--nodes=1", "--ntasks=1", "--no-requeue", "--chdir=/", "--output=/dev/null", "--job-name=" + request.name,
             fmt::format("--comment=run {}: {}", request.job.run, abbreviate(printable(request.job.cell), 200)),
             fmt::format("--time={}", std::chrono::ceil<std::chrono::minutes>(request.time_limit()).count())});
        return argv;
    }

    /// Only its owner and Slurm's administrators can read a job's script.
    std::string script_for(const Request& request) const {
        std::string script =
            fmt::format("#!/bin/sh\nif [ -w {} ]; then exec > {} 2>&1; fi\n", shell_quoted(identity_.folder.native()),
                        shell_quoted(log_of(request.name).native()));
        for (const auto& [name, value] : request.variables)
            script += fmt::format("export {}={}\n", name, shell_quoted(value));
        // One that the submitter had must not pass for Slurm's grant.
        if (request.job.resources.gpus == 0) script += "export CUDA_VISIBLE_DEVICES=\n";
        // The scripts of the user's other jobs lie beside this one, in SPOOL/jobN.
        return script + fmt::format("export CIORCH_TOKEN={}\nexec {} agent --hide \"${{0%/*/*}}\"\n",
                                    shell_quoted(request.job.credential), shell_quoted(settings_.program.native()));
    }

    SlurmSettings settings_;
    Identity identity_;
    StringMap variables_ = slurm_variables();
    /// A name has several when the answer to a submission was lost.
    std::map<std::string, Strings> live_ids_;
    /// Slurm lists them for some minutes more.
    std::set<std::string> stopped_;
};

}  // namespace

std::unique_ptr<PoolBackend> make_backend(const SlurmSettings& settings, const Identity& identity) {
    return std::make_unique<SlurmBackend>(settings, identity);
}

}  // namespace ciorch::pool
