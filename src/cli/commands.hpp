#pragma once

// One function for each command. Each throws Error for what ends in exit code 2. It returns any other exit code, or
// nothing if that is always 0.

#include <optional>
#include <string>

#include "ciorch/coordinator/retention.hpp"

#include "settings/given_settings.hpp"

namespace ciorch::cli {

namespace exit_code {
constexpr int success = 0;
constexpr int failure = 1;
constexpr int misuse = 2;
constexpr int not_run = 3;
constexpr int interrupted = 130;
}  // namespace exit_code

struct ServerOptions {
    /// Empty for this machine's state.
    std::string url;
    std::string token_file;
    std::string ca_file;
    /// Used when there is no token file. When it is empty too, CIORCH_TOKEN is used.
    std::string token;
    /// The variables in whose place a flag was given, even an empty one.
    Strings overridden_variables;
};

struct LintOptions {
    Strings files;
    bool json = false;
    bool for_github = false;
};
int lint(const LintOptions& options);

struct EvalOptions {
    std::string context_file;
    std::string expression;
};
void eval(const EvalOptions& options);

/// What `plan` and `run` share.
struct Selection {
    Strings files;
    std::string event;
    std::string payload_file;
    Strings inputs;
    Strings vars;
    Strings jobs;
    Strings matrix;
};

struct PlanOptions {
    Selection selection;
    GivenSettings settings;
    bool json = false;
    bool mermaid = false;
};
void show_plan(const PlanOptions& options);

/// `--pool`, `--config` and `--listen`.
struct PoolChoice {
    /// Empty when the jobs run on this machine.
    std::string name;
    std::string file;
    std::string listen;
};

/// What `run` and `rerun` share.
struct Execution {
    Strings secrets;
    Strings secret_files;
    Strings env;
    GivenSettings settings;
    PoolChoice pool;

    std::string report_file;
    bool verbose = false;
    bool debug = false;
    /// Whether the command line has one that only a local run can heed.
    bool has_local_options = false;
};

struct CheckOptions {
    Selection selection;
    Execution execution;
    bool json = false;
    bool writes = false;
    bool is_offline = false;
};
void check_repository(const CheckOptions& options);

struct ResumeOptions {
    bool resumes = false;
    std::string first_step;

    bool is_set() const { return resumes || !first_step.empty(); }
};

struct RunOptions {
    Selection selection;
    Execution execution;
    Strings skip_steps;
    Strings actions;
    bool forbids_reuse = false;
    ResumeOptions resume;
    bool watches = false;
    /// All of the command line, for `watches`.
    Strings arguments;
    ServerOptions server;
    std::string repository;
};
int run(const RunOptions& options);
int run_on_server(const RunOptions& options);
int watch(const RunOptions& options);

struct RerunOptions {
    std::string run;
    bool only_failed = false;
    Strings cells;
    bool continues = false;
    ResumeOptions resume;
    Execution execution;
    ServerOptions server;
};
int rerun(const RerunOptions& options);

struct HistoryOptions {
    std::string run;
    std::string job;
    bool json = false;
    bool follow = false;
    bool all = false;
    std::optional<std::size_t> limit;
    std::string folder;
    std::string repository;
    ServerOptions server;
};
void runs(const HistoryOptions& options);
void show(const HistoryOptions& options);
void logs(const HistoryOptions& options);
void artifacts(const HistoryOptions& options);

struct CellOptions {
    std::string run;
    std::string job;
    std::string test;
    bool json = false;
    ServerOptions server;
};
void why(const CellOptions& options);
void show_test_history(const CellOptions& options);

struct BisectOptions {
    std::string run;
    std::string job;
    std::string test;
    std::string metric;
    /// Empty for the commit of the cell's last success.
    std::string good;
    /// Empty for the run's commit.
    std::string bad;
    /// Only its secrets and variables.
    Execution execution;
    /// For each local `ciorch run`.
    Strings run_arguments;
    ServerOptions server;
};
int bisect(const BisectOptions& options);

struct UsageOptions {
    std::size_t days = 30;
    std::string repository;
    bool json = false;
    ServerOptions server;
};
void show_usage(const UsageOptions& options);

struct ExportOptions {
    std::string run;
    /// In place of its baselines.
    std::string against;
    /// Empty for that of `file`, or else for the terminal's.
    std::string format;
    std::string file;
    std::string table;
    /// The cell whose HTML report is wanted, in place of the results.
    std::string page;
    bool all = false;
    ServerOptions server;
};
void export_results(const ExportOptions& options);
/// Fails when a metric is worse or a failure is new.
int compare(const ExportOptions& options);

struct ShellOptions {
    std::string run;
    std::string job;
    /// Empty for an interactive shell.
    Strings command;
    Strings env;
};
int shell(const ShellOptions& options);

struct GcOptions {
    settings::Values settings;
    coordinator::Retention retention;
    double environment_days = 30;
};
void gc(const GcOptions& options);

struct BaseOptions {
    /// As for `--base`, or what `base list` shows.
    Strings names;
    bool json = false;
    bool all = false;
    settings::Values settings;
};

void list_bases(const BaseOptions& options);
void build_bases(const BaseOptions& options);
void remove_bases(const BaseOptions& options);

struct BundleOptions {
    std::string folder;
    bool has_server = false;
};

void bundle(const BundleOptions& options);

struct DoctorOptions {
    settings::Values settings;
    bool json = false;
};
void doctor(const DoctorOptions& options);

struct ControlOptions {
    std::string run;
    bool force = false;
    /// These three name an approval.
    std::string commit;
    std::string environment;
    std::string job;
    ServerOptions server;
};
void cancel(const ControlOptions& options);
void approve(const ControlOptions& options);
void accept_baseline(const ControlOptions& options);

struct DispatchOptions {
    std::string repository;
    std::string workflow;
    std::string ref;
    Strings inputs;
    bool forbids_reuse = false;
    bool follow = false;
    ServerOptions server;
};
int dispatch(const DispatchOptions& options);

/// Each is empty unless it was given.
struct LogFlags {
    static inline const Strings levels{"debug", "info", "warning", "error"};
    static inline const Strings formats{"text", "json"};

    std::string level;
    std::string format;
};

/// What `serve` and `agent` share.
struct AgentFlags {
    std::string name;
    Strings labels;
    GivenSettings settings;
    LogFlags log;
};

struct ServeOptions {
    std::string listen;
    std::string config_file;
    bool only_checks = false;
    bool no_agent = false;
    AgentFlags flags;
    bool has_agent_flags = false;
    /// The whole command line, with which it starts itself again.
    Strings arguments;
};
void serve(const ServeOptions& options);

struct AgentOptions {
    ServerOptions server;
    std::string config_file;
    bool only_checks = false;
    bool once = false;
    bool installs_service = false;
    bool is_service = false;
    AgentFlags flags;
    /// Of this program.
    std::string version;
    /// The file with the settings of a server's built-in agent.
    std::string built_in;
};
void run_agent(const AgentOptions& given);

void login(const ServerOptions& server);
void logout(const ServerOptions& server);

struct BackupOptions {
    std::string file;
    ServerOptions server;
};
void backup(const BackupOptions& options);
void restore(const std::string& file);

struct MigrateOptions {
    std::string config_file;
    std::string back;
};
void migrate(const MigrateOptions& options);

}  // namespace ciorch::cli
