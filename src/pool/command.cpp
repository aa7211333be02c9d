// In the pool's folder, NAME.json says what was started, from before `start` runs until `stop` has succeeded, and
// NAME.log has their output. Servers that share a database keep the former there.
#include <algorithm>
#include <future>
#include <map>
#include <thread>

#include "ciorch/base/glob.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"

#include "backends.hpp"

namespace ciorch::pool {
namespace {

/// EX_TEMPFAIL of sysexits.h.
constexpr int try_again = 75;
constexpr Duration pause_after_failed_stop = std::chrono::seconds(10);

struct MachineRecord {
    /// For both programs.
    StringMap variables;
    Timestamp began_at = 0;
    /// Whether `start` was seen to end.
    bool has_returned = false;
    /// The process group of `start`; 0 until it is known.
    os::Pid starter = 0;
    /// The machine that it is on; empty for this one.
    std::string starter_host;
};
BOOST_DESCRIBE_STRUCT(MachineRecord, (), (variables, began_at, has_returned, starter, starter_host))

/// A `start` or `stop` program. It runs in the background, and may outlive this process.
class BackgroundProgram {
public:
    BackgroundProgram(const os::Command& command, const Path& log) : began_(os::monotonic_now()) {
        const os::Fd output = os::create_file(log);
        pid_ = os::spawn(command, {output.get(), output.get()});
        std::packaged_task waiting([pid = pid_] { return os::wait_for(pid); });
        status_ = waiting.get_future().share();
        std::thread(std::move(waiting)).detach();
    }

    /// Unset while it runs. Past the `limit` it is killed.
    std::optional<os::ExitStatus> status(Duration limit) const {
        if (status_.wait_for(Duration()) == std::future_status::ready) return status_.get();
        if (age() > limit) os::signal_group(pid_, os::Signal::kill);
        return std::nullopt;
    }

    os::Pid pid() const { return pid_; }
    Duration age() const { return os::monotonic_now() - began_; }

private:
    Duration began_;
    os::Pid pid_ = 0;
    std::shared_future<os::ExitStatus> status_;
};

/// Whatever is allowed, no value can be taken for an option or mean something to a shell.
bool is_plain_value(std::string_view value) {
    return !value.empty() && !value.starts_with('-') && is_alphanumeric(value, "._/:+-");
}

class FileRecords final : public Records {
public:
    explicit FileRecords(Path folder) : folder_(std::move(folder)) {}

    StringMap all() override {
        StringMap texts;
        for (const Path& file : os::list_folder(folder_)) {
            if (file.extension() == ".json") texts[file.stem()] = os::read_file(file).value_or("");
        }
        return texts;
    }

    void write(const std::string& name, const std::string& text) override {
        os::replace_file(file_of(name), text);
        os::flush_to_disk(value_or_throw(os::open_to_read(file_of(name))).get(), "the record of a machine");
    }

    void remove(const std::string& name) override { os::remove_tree(file_of(name)); }

private:
    Path file_of(const std::string& name) const { return folder_ / (name + ".json"); }

    Path folder_;
};

class CommandBackend : public PoolBackend {
public:
    CommandBackend(CommandSettings settings, const Identity& identity)
        : settings_(std::move(settings)),
          folder_(identity.folder),
          notify_(identity.notify),
          records_(identity.records ? identity.records : std::make_shared<FileRecords>(folder_)) {
        for (const auto& [name, text] : records_->all()) {
            if (const auto record = json::try_read<MachineRecord>(text)) machines_[name].record = *record;
        }
    }

    void start(const Request& request) override {
        const Resources& wanted = request.job.resources;
        StringMap variables = parameters_of(request.job.labels);
        variables.insert({{"CIORCH_NAME", request.name},
                          {"CIORCH_GPUS", std::to_string(wanted.gpus)},
                          {"CIORCH_GPU_MEMORY", std::to_string(wanted.gpu_memory)},
                          {"CIORCH_CPUS", std::to_string(wanted.cpus)},
                          {"CIORCH_MEMORY", std::to_string(wanted.memory)},
                          {"CIORCH_MINUTES",
                           std::to_string(std::chrono::ceil<std::chrono::minutes>(request.time_limit()).count())}});
        const MachineRecord record{
            .variables = variables, .began_at = timestamp_now(), .starter_host = os::host_name()};
        write(request.name, record);
        Machine& machine = machines_[request.name] = {record};
        variables.insert(request.variables.begin(), request.variables.end());
        variables["CIORCH_TOKEN"] = request.job.credential;
        machine.record.has_returned = true;  // in case it cannot be started
        try {
            machine.record.starter =
                machine.starting.emplace(command_of(settings_.start, variables), log_of(request.name)).pid();
        } catch (const TemporaryError&) {
            forget(request.name);  // or the pool would take it for started, and not try again
            throw;
        }
        machine.record.has_returned = false;
        write(request.name, machine.record);
    }

    AgentStatuses list() override {
        AgentStatuses statuses;
        Strings gone;
        for (auto& [name, machine] : machines_) {
            note_start(name, machine);
            if (machine.is_unwanted && stop_machine(name, machine)) {
                gone.push_back(name);
            } else {
                statuses[name] = machine.ending.value_or(AgentStatus{
                    .reason = machine.starting ? "its start program is running" : "its agent has not connected yet"});
            }
        }
        for (const std::string& name : gone) forget(name);
        return statuses;
    }

    void stop(const Strings& names) override {
        for (const std::string& name : names) {
            const auto found = machines_.find(name);
            if (found == machines_.end()) continue;
            found->second.is_unwanted = true;
            stop_machine(name, found->second);
        }
    }

    Duration time_to_exit() const override { return std::chrono::seconds(1); }
    std::optional<Duration> time_to_connect() const override { return settings_.start_timeout; }

private:
    struct Machine {
        MachineRecord record;
        std::optional<BackgroundProgram> starting;
        std::optional<BackgroundProgram> stopping;
        /// Set when `start` has failed.
        std::optional<AgentStatus> ending;
        bool is_unwanted = false;
        /// Whether a `start` of an earlier server may have been making it when `stop` began.
        bool may_still_start = false;
    };

    Path log_of(const std::string& name) const { return folder_ / (name + ".log"); }

    void forget(const std::string& name) {
        machines_.erase(name);
        os::remove_tree(log_of(name));
        records_->remove(name);
    }

    void write(const std::string& name, const MachineRecord& record) const {
        records_->write(name, json::write(record));
    }

    static os::Command command_of(const Strings& argv, StringMap variables) {
        variables.merge(backend_variables());
        return {argv, std::move(variables)};
    }

    StringMap parameters_of(const Strings& labels) const {
        StringMap variables;
        const Strings keys = map_items(settings_.parameters, [](const auto& each) { return each.first; });
        for (const std::string& label : labels) {
            const auto colon = label.find(':');
            if (!label.starts_with('@') || colon == std::string::npos || fold_case(label).starts_with("@GPU:"))
                continue;
            const std::string key = label.substr(1, colon - 1);
            const std::string value = label.substr(colon + 1);
            const auto rule = std::ranges::find_if(
                settings_.parameters, [&](const auto& each) { return equals_ignoring_case(each.first, key); });
            if (rule == settings_.parameters.end())
                throw Error("it takes no parameter '@{}'{}", key, suggest(key, keys));
            if (!is_plain_value(value) ||
                std::ranges::none_of(rule->second, [&](const auto& glob) { return matches_wildcard(glob, value); }))
                throw Error("'{}' is not allowed for '@{}'; it takes {}, in letters, digits and ._/:+-", value, key,
                            list_choices(rule->second));
            variables["CIORCH_PARAM_" + fold_case(replace_all(key, "-", "_"))] = value;
        }
        return variables;
    }

    std::string failure_of(const std::string& name, std::string_view program, const os::ExitStatus& status) const {
        const Strings lines = nonblank_lines(os::read_file(log_of(name), std::size_t{1} << 20U).value_or(""));
        const Strings last(lines.end() - std::min<std::ptrdiff_t>(std::ssize(lines), 3), lines.end());
        return fmt::format("its {} program has ended with {}{}{}", program, status.describe(), last.empty() ? "" : ": ",
                           join(last, " "));
    }

    void note_start(const std::string& name, Machine& machine) const {
        const auto status = machine.starting ? machine.starting->status(settings_.start_timeout) : std::nullopt;
        if (!status) return;
        machine.starting.reset();
        const bool may_work_later = status->code == try_again || status->signal != 0;
        if (!status->ok())
            machine.ending = {may_work_later ? AgentStatus::State::lost : AgentStatus::State::failed,
                              failure_of(name, "start", *status)};
        machine.record.has_returned = true;
        write(name, machine.record);
    }

    /// Returns whether it is gone.
    bool stop_machine(const std::string& name, Machine& machine) const {
        if (machine.starting) return false;
        if (machine.stopping) {
            const auto status = machine.stopping->status(settings_.start_timeout);
            if (status && status->ok() && !machine.may_still_start) return true;
            if (!status || machine.stopping->age() < std::min(pause_after_failed_stop, settings_.start_timeout))
                return false;
            if (!status->ok())
                notify_(fmt::format("{} is not stopped yet: {}", name, failure_of(name, "stop", *status)));
        }
        const MachineRecord& record = machine.record;
        machine.may_still_start = !record.has_returned &&
                                  Duration(timestamp_now() - record.began_at) < settings_.start_timeout &&
                                  (record.starter == 0 || !contains({"", os::host_name()}, record.starter_host) ||
                                   os::signal_group(record.starter, os::Signal::probe));
        machine.stopping.emplace(command_of(settings_.stop, machine.record.variables), log_of(name));
        return false;
    }

    CommandSettings settings_;
    Path folder_;
    std::function<void(const std::string&)> notify_;
    std::shared_ptr<Records> records_;
    std::map<std::string, Machine> machines_;
};

}  // namespace

std::unique_ptr<PoolBackend> make_backend(const CommandSettings& settings, const Identity& identity) {
    return std::make_unique<CommandBackend>(settings, identity);
}

}  // namespace ciorch::pool
