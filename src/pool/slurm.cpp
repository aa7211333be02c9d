// Jobs are found by their names, so no accounting database is needed. Each writes to NAME.log in the pool's folder,
// where its node has that.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "ciorch/os/bundle.hpp"
#include "ciorch/os/shared_library.hpp"
#include "ciorch/os/system.hpp"

#include "drivers.hpp"

namespace ciorch::pool {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
}

Sighting::State state_in_slurm(std::string_view state) {
    if (is_among(state, {"TIMEOUT", "OUT_OF_MEMORY", "DEADLINE"})) return Sighting::State::failed;
    if (is_among(state, {"BOOT_FAIL", "CANCELLED", "COMPLETED", "FAILED", "NODE_FAIL", "PREEMPTED", "REVOKED",
                         "SPECIAL_EXIT"}))
        return Sighting::State::lost;
    return is_among(state, {"RUNNING", "COMPLETING"}) ? Sighting::State::running : Sighting::State::waiting;
}

/// The controller is away or busy, or the user has as many jobs as allowed.
bool is_passing_trouble(std::string_view complaint) {
    constexpr std::array signs{"Unable to contact slurm controller",
                               "Socket timed out",
                               "temporarily",
                               "Zero Bytes were transmitted",
                               "standby mode",
                               "Communication connection failure",
                               "MaxSubmitJob",
                               "GrpSubmitJobs",
                               "Munge",
                               "RPC rate limit"};
    return std::ranges::any_of(signs, [&](const char* sign) { return complaint.contains(sign); });
}

class Slurm : public Driver {
public:
    Slurm(SlurmSettings settings, Identity identity) : settings_(std::move(settings)), identity_(std::move(identity)) {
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
        const os::Captured done = ask_engine(arguments_for(request), script_for(request));
        if (done.status.ok()) return;
        const std::string complaint = replace_all(done.errors, "sbatch: error: ", "");
        if (is_passing_trouble(complaint)) throw Outage("{}", complaint);
        throw Error("{}", trim(complaint).empty() ? "sbatch has ended with " + done.status.describe() : complaint);
    }

    std::vector<Sighting> list() override {
        const std::string lines =
            run({"squeue", "--all", "--noheader", "--states=all", "--me", "--format=%i|%j|%T|%r"});
        std::map<std::string, Sighting> sightings;
        std::set<std::string> still_listed;
        live_ids_.clear();
        for (const std::string& line : nonblank_lines(lines)) {
            const Strings fields = split(line, '|');
            if (fields.size() < 4 || !fields[1].starts_with(identity_.prefix)) continue;
            const std::string& name = fields[1];
            const Sighting::State state = state_in_slurm(fields[2]);
            if (state == Sighting::State::waiting || state == Sighting::State::running) {
                live_ids_[name].push_back(fields[0]);
                sightings[name] = {name, state,
                                   state == Sighting::State::waiting ? waiting_reason(fields[2], fields[3])
                                                                     : connection_trouble(name)};
            } else if (stopped_.contains(name)) {
                still_listed.insert(name);
            } else {
                sightings.try_emplace(
                    name, Sighting{name, state,
                                   fmt::format("Slurm's job {} is {}{}", fields[0], fields[2], last_words(name))});
            }
        }
        stopped_ = std::move(still_listed);
        remove_other_logs(sightings);
        std::vector<Sighting> all;
        all.reserve(sightings.size());
        for (auto& [name, sighting] : sightings) all.push_back(std::move(sighting));
        return all;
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
    /// The user's defaults for these commands could hide jobs, or ask before cancelling.
    static std::string run(const Strings& argv) {
        Strings whole{"env"};
        for (const auto& [name, value] : engine_variables()) {
            if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_")) append(whole, {"-u", name});
        }
        append(whole, argv);
        const os::Captured done = ask_engine(whole);
        if (!done.status.ok())
            throw Outage(
                "{}", trim(done.errors).empty() ? argv[0] + " has ended with " + done.status.describe() : done.errors);
        return done.output;
    }

    static std::string waiting_reason(const std::string& state, const std::string& reason) {
        if (reason == "PartitionTimeLimit") return reason + "; lower the job's timeout-minutes";
        return reason == "None" ? state : reason;
    }

    Path log_of(const std::string& name) const { return identity_.folder / (name + ".log"); }

    std::string last_words(const std::string& name) const {
        const Strings lines = nonblank_lines(os::read_file(log_of(name), std::size_t{1} << 20U).value_or(""));
        return lines.empty() ? "" : "; it last said: " + lines.back();
    }

    std::string connection_trouble(const std::string& name) const {
        const std::string words = last_words(name);
        return words.ends_with("trying again") ? "the agent does not reach the server" + words : "";
    }

    void remove_other_logs(const std::map<std::string, Sighting>& sightings) const {
        for (const Path& file : os::list_folder(identity_.folder)) {
            if (file.extension() == ".log" && !sightings.contains(file.stem())) os::remove_tree(file);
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
    /// A name has several when the answer to a submission was lost.
    std::map<std::string, Strings> live_ids_;
    /// Slurm lists them for some minutes more.
    std::set<std::string> stopped_;
};

}  // namespace

std::unique_ptr<Driver> make_driver(const SlurmSettings& settings, const Identity& identity) {
    return std::make_unique<Slurm>(settings, identity);
}

}  // namespace ciorch::pool
