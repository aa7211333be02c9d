#pragma once

#include <functional>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>

#include "ciorch/expr/value.hpp"
#include "ciorch/os/process.hpp"

#include "support/catch.hpp"

namespace ciorch::test {

/// What a command of ciorch did.
struct Done {
    int code = 0;
    std::string output;
    std::string errors;
    /// Of Project::run() and Project::rerun().
    expr::Value report;

    std::string all() const { return output + errors; }
    expr::Value json() const;
    /// The report's entry for a cell.
    expr::Value cell(std::string_view key) const;
    /// "key:conclusion" for each cell, sorted and joined by spaces.
    std::string conclusions() const;
    /// The conclusions of a cell's steps, joined by spaces.
    std::string steps(std::string_view key = "job") const;
};

/// A process that goes on beside the test, and is killed with this object.
class Running {
public:
    Running(const os::Command& command, Path log);
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running();

    os::Pid pid() const { return pid_; }
    void signal(os::Signal signal) const { os::signal_process(pid_, signal); }
    std::string output() const;
    os::ExitStatus wait();

private:
    Path log_;
    os::Pid pid_;
};

enum class Setting : std::uint8_t {
    /// In a sandbox where the machine has one.
    automatic,
    host,
    sandbox,
    /// When the tests run as root, ciorch runs as nobody.
    users_sandbox,
};

/// CIORCH_TEST_ON_HOST may name another build of ciorch to test, which has no sandbox.
///
/// A user's folder, with a home and a state folder of its own. Steps find a folder to talk to the test through in $OUT.
class Project {
public:
    explicit Project(Setting setting = Setting::automatic);

    Path root() const { return folder_.path() / "project"; }
    Path state() const { return state_folder_.path() / "state"; }
    Path out() const { return folder_.path() / "out"; }
    Path home() const { return folder_.path() / "home"; }
    StringMap& env() { return env_; }

    /// Relative to root(), and without the indentation that all lines share.
    void write(const Path& path, std::string_view text) const;
    /// Runs bash in root(), fails the test unless that succeeds, and returns its trimmed output.
    std::string shell(const std::string& script) const;
    /// Makes root() a repository if it is none, and commits all of it.
    void commit() const;

    Done ciorch(const Strings& arguments) const;
    /// Runs a workflow, which is kept outside of root().
    Done run(std::string_view workflow, const Strings& arguments = {}) const;
    Done rerun(const Strings& arguments) const;
    Running start(std::string_view workflow, const Strings& arguments = {}) const;
    Running start_program(const Strings& argv) const;
    /// For one that is replaced by another.
    std::unique_ptr<Running> start_program_anew(const Strings& argv) const;

    /// A file of out(), trimmed; empty when there is none.
    std::string read(const std::string& name) const;
    /// Waits until a step has written it.
    std::string await(const std::string& name) const;
    /// Whether no process holds a lock on that file, which tells of processes whatever their namespace.
    bool is_unlocked(const std::string& name) const;

private:
    Strings run_arguments(std::string_view workflow, const Strings& arguments) const;
    Done with_report(Strings arguments) const;
    os::Command command(Strings argv) const;

    /// The first has spaces in its name. The second cannot, since GitHub's toolkit fails in such a workspace.
    os::TemporaryFolder folder_;
    os::TemporaryFolder state_folder_;
    StringMap env_;
    bool runs_as_nobody_;
};

std::string dedent(std::string_view text);
/// A workflow for `push` with these jobs.
std::string with_jobs(std::string_view jobs);
/// The same with one job, called `job`, of these steps.
std::string with_steps(std::string_view steps);

/// Fails the test when it does not come true within a generous time.
void eventually(const std::function<bool()>& condition, std::source_location place = std::source_location::current());

/// Whether a back end is there. When it is not, the test is to return: it is then skipped aloud, or under CI=true
/// failed.
bool has_back_end(bool is_present, std::string_view name);
bool has_program(const std::string& name);
bool has_sandbox();
/// Under `unshare -Urm`.
bool can_mount(const Project& project);
bool is_root();
/// Whether the machine has what the setting needs.
bool allows(Setting setting);

}  // namespace ciorch::test

/// Checks the exit code, and shows all output when it is another.
#define CHECK_EXIT(done, expected)         \
    do {                                   \
        const auto& checked = (done);      \
        INFO(checked.all());               \
        CHECK(checked.code == (expected)); \
    } while (false)
