#include "support/project.hpp"

#include <algorithm>
#include <thread>

#include <unistd.h>

#include "ciorch/expr/json.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::test {
namespace {

std::string indent(std::string_view text, std::size_t columns) {
    const std::string margin(columns, ' ');
    return margin + replace_all(dedent(text), "\n", "\n" + margin) + "\n";
}

os::Pid spawn_logged(const os::Command& command, const Path& log) {
    const os::Fd file = os::create_file(log);
    return os::spawn(command, {file.get(), file.get()});
}

}  // namespace

std::string dedent(std::string_view text) {
    if (!text.starts_with('\n')) return std::string(text);
    const std::string margin = "\n" + std::string(text.find_first_not_of(' ', 1) - 1, ' ');
    return replace_all(text.substr(0, text.find_last_not_of(' ') + 1), margin, "\n").substr(1);
}

std::string with_jobs(std::string_view jobs) {
    return "on: push\njobs:\n" + indent(jobs, 2);
}

std::string with_steps(std::string_view steps) {
    return with_jobs("job:\n  runs-on: ubuntu-latest\n  steps:\n" + indent(steps, 4));
}

expr::Value Done::json() const {
    return value_or_throw(expr::parse_json(output));
}

expr::Value Done::cell(std::string_view key) const {
    for (const expr::Value& job : report["jobs"].items()) {
        if (job["cell"].string() == key) return job;
    }
    throw Error("the report has no cell {}:\n{}", key, all());
}

std::string Done::conclusions() const {
    Strings cells;
    for (const expr::Value& job : report["jobs"].items())
        cells.push_back(job["cell"].string() + ":" + job["conclusion"].string());
    std::ranges::sort(cells);
    return join(cells, " ");
}

std::string Done::steps(std::string_view key) const {
    Strings conclusions;
    const expr::Value job = cell(key);
    for (const expr::Value& step : job["steps"].items()) conclusions.push_back(step["conclusion"].string());
    return join(conclusions, " ");
}

Running::Running(const os::Command& command, Path log) : log_(std::move(log)), pid_(spawn_logged(command, log_)) {}

Running::~Running() {
    if (pid_ == 0) return;
    os::signal_group(pid_, os::Signal::kill);
    try {
        wait();
    } catch (const Error&) {
        return;
    }
}

std::string Running::output() const {
    return os::read_file(log_).value_or("");
}

os::ExitStatus Running::wait() {
    return os::wait_for(std::exchange(pid_, 0));
}

Project::Project(Setting setting)
    : folder_(std::filesystem::canonical(std::filesystem::temp_directory_path()), "ciorch test "),
      state_folder_(folder_.path().parent_path(), "ciorch-test-"),
      runs_as_nobody_(setting == Setting::users_sandbox && is_root()) {
    for (const Path& each : {root(), out(), home()}) os::make_folders(each);
    os::write_file(home() / ".gitconfig",
                   "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[protocol "
                   "\"file\"]\nallow = always\n");
    env_ = {{"PATH", os::environment_variable("PATH")},
            {"HOME", home()},
            {"OUT", out()},
            {"CIORCH", CIORCH_PROGRAM},
            {"CIORCH_HOME", state()},
            {"CIORCH_LOCKS", state_folder_.path() / "locks"},
            {"GIT_CEILING_DIRECTORIES", folder_.path()},
            // So that no test can reach for github.com, conda-forge or the machine's own engine.
            {"CIORCH_ACTIONS_URL", folder_.path() / "remotes"},
            {"CONDA_OFFLINE", "true"},
            {"MAMBA_OFFLINE", "true"},
            {"CIORCH_BASE", "host"},
            {"CIORCH_ENGINE", "docker"},
            {"DOCKER_HOST", "unix://" + (state_folder_.path() / "no-engine").native()}};
    if (setting != Setting::automatic) env_["CIORCH_ISOLATION"] = setting == Setting::host ? "host" : "sandbox";
    if (const std::string other = os::environment_variable("CIORCH_TEST_ON_HOST"); !other.empty()) {
        env_["CIORCH"] = other;
        env_["CIORCH_ISOLATION"] = "host";
    }
    if (!runs_as_nobody_) return;
    // The build may be in a folder that only root can enter.
    std::filesystem::copy_file(CIORCH_PROGRAM, env_["CIORCH"] = state_folder_.path() / "ciorch");
}

os::Command Project::command(Strings argv) const {
    if (!runs_as_nobody_) return {std::move(argv), env_, root()};
    os::capture({{"chown", "-hR", "65534:65534", folder_.path(), state_folder_.path()}, env_});
    argv.insert(argv.begin(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"});
    return {std::move(argv), env_, root()};
}

void Project::write(const Path& path, std::string_view text) const {
    os::make_folders((root() / path).parent_path());
    os::write_file(root() / path, dedent(text));
}

std::string Project::shell(const std::string& script) const {
    const os::Captured done = os::capture(command({"bash", "-euo", "pipefail", "-c", dedent(script)}));
    INFO(script << "\n" << done.output << done.errors);
    REQUIRE(done.status.ok());
    return std::string(trim(done.output));
}

void Project::commit() const {
    shell("git init -q && git add -A && git commit -q --allow-empty -m change");
}

Done Project::ciorch(const Strings& arguments) const {
    Strings argv{env_.at("CIORCH")};
    append(argv, arguments);
    os::Captured done = os::capture(command(argv));
    return {done.status.signal == 0 ? done.status.code : -done.status.signal, std::move(done.output),
            std::move(done.errors)};
}

Strings Project::run_arguments(std::string_view workflow, const Strings& arguments) const {
    const Path file = folder_.path() / "workflow.yml";
    os::replace_file(file, dedent(workflow));  // an earlier run may be reading it
    Strings all{"run", file, "--env", "OUT", "--allow-write", out()};
    all.insert(all.end(), arguments.begin(), arguments.end());
    if (!contains(all, "--parallel")) all.insert(all.end(), {"--parallel", "4"});
    return all;
}

Done Project::with_report(Strings arguments) const {
    const Path report = folder_.path() / "report.json";
    arguments.insert(arguments.end(), {"--report", report});
    Done done = ciorch(arguments);
    done.report = expr::parse_json(os::read_file(report).value_or("")).value_or(expr::Value());
    return done;
}

Done Project::run(std::string_view workflow, const Strings& arguments) const {
    return with_report(run_arguments(workflow, arguments));
}

Done Project::rerun(const Strings& arguments) const {
    Strings all{"rerun"};
    all.insert(all.end(), arguments.begin(), arguments.end());
    return with_report(all);
}

Running Project::start(std::string_view workflow, const Strings& arguments) const {
    Strings argv = run_arguments(workflow, arguments);
    argv.insert(argv.begin(), env_.at("CIORCH"));
    return start_program(argv);
}

Running Project::start_program(const Strings& argv) const {
    return {command(argv), folder_.path() / (os::random_hex(4) + ".log")};
}

std::unique_ptr<Running> Project::start_program_anew(const Strings& argv) const {
    return std::make_unique<Running>(command(argv), folder_.path() / (os::random_hex(4) + ".log"));
}

std::string Project::read(const std::string& name) const {
    return std::string(trim(os::read_file(out() / name).value_or("")));
}

std::string Project::await(const std::string& name) const {
    eventually([&] { return !read(name).empty(); });
    return read(name);
}

void eventually(const std::function<bool()>& condition, std::source_location place) {
    INFO("waiting at " << place.file_name() << ":" << place.line());
    const Duration give_up = os::monotonic_now() + std::chrono::seconds(60);
    while (!condition()) {
        REQUIRE(os::monotonic_now() < give_up);
        std::this_thread::sleep_for(Duration(10));
    }
}

bool Project::is_unlocked(const std::string& name) const {
    return static_cast<bool>(os::try_lock(out() / name, os::LockMode::exclusive));
}

bool can_mount(const Project& project) {
    const std::string trouble = project.shell("unshare -Urm mount -t tmpfs none . || echo failed");
    return has_back_end(trouble.empty(), "user namespaces");
}

bool is_root() {
    return geteuid() == 0;
}

bool has_sandbox() {
    if (!os::environment_variable("CIORCH_TEST_ON_HOST").empty()) return false;
    const os::Captured trial =
        os::capture({{"unshare", "-Urmpf", "--mount-proc", "true"}, os::environment_variables()});
    return has_back_end(trial.status.ok(), "user namespaces");
}

bool allows(Setting setting) {
    return setting == Setting::automatic || setting == Setting::host || has_sandbox();
}

bool has_back_end(bool is_present, std::string_view name) {
    if (is_present) return true;
    if (os::environment_variable("CI") == "true") FAIL("missing: " << name);
    WARN("SKIPPED: this test needs " << name);
    return false;
}

bool has_program(const std::string& name) {
    return has_back_end(os::find_program(name, os::environment_variable("PATH")).has_value(), name);
}

}  // namespace ciorch::test
