#include "ciorch/agent/launcher.hpp"

#include <algorithm>
#include <set>

#include "ciorch/agent/local_agent.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// An agent in this process, whose jobs have no steps.
class BareAgent {
public:
    explicit BareAgent(const Project& project, const Strings& program = {CIORCH_PROGRAM}, bool uses_sandbox = false)
        : launcher_(settings_of(project, uses_sandbox), {project.state(), project.state(), "http://127.0.0.1:1"}, 0,
                    program) {}

    protocol::JobResult run(protocol::Assignment assignment = {}) {
        assignment.body = std::make_shared<workflow::JobBody>();
        assignment.reads_event = false;
        std::optional<protocol::JobResult> result;
        agent_.on_event([&](protocol::JobId, const protocol::JobEvent& event) {
            if (const auto* last = std::get_if<protocol::JobResult>(&event)) result = *last;
        });
        agent_.send(1, assignment);
        loop_.run_until([&] { return result.has_value(); });
        return result.value_or(protocol::JobResult());
    }

private:
    static environment::HostSettings settings_of(const Project& project, bool uses_sandbox) {
        const Path state = project.state();
        auto settings = environment::HostSettings::of_this_process(
            {state / "work", state / "tools", state / "environments"}, {.engine = "/bin/false"});
        settings.locks = state / "locks";
        settings.uses_sandbox = uses_sandbox;
        return settings;
    }

    os::EventLoop loop_;
    agent::Launcher launcher_;
    agent::LocalAgent agent_{launcher_, loop_};
};

}  // namespace

TEST_CASE("a job whose folder cannot be made is the agent's fault") {
    const Project project;
    BareAgent agent(project);
    const Path work = project.state() / "work";
    // This job waits for nothing but the launcher's first clean-up, and leaves no folder.
    const protocol::JobResult refused = agent.run({.is_confined = true});
    CHECK_THAT(refused.reason, has("needs a sandbox"));
    CHECK(!refused.is_agent_fault);
    std::filesystem::rename(work, project.state() / "moved");
    const protocol::JobResult result = agent.run();
    CHECK(result.conclusion == Conclusion::failure);
    CHECK(result.is_agent_fault);
    std::filesystem::rename(project.state() / "moved", work);
    CHECK(agent.run().conclusion == Conclusion::success);
}

TEST_CASE("a job whose container cannot be made is not the agent's fault") {
    const Project project;
    const protocol::JobResult result = BareAgent(project).run({.image = "no such image"});
    CHECK(result.conclusion == Conclusion::failure);
    CHECK(!result.is_agent_fault);
}

TEST_CASE("a job whose sandbox cannot be made is the agent's fault") {
    if (!has_back_end(has_sandbox(), "sandbox")) return;
    const Project project;
    const std::string script = R"(echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$0" "$@")";
    const protocol::JobResult result =
        BareAgent(project, {"unshare", "-Ur", "sh", "-c", script, CIORCH_PROGRAM}, true).run();
    CHECK_THAT(result.reason, has("namespaces"));
    CHECK(result.is_agent_fault);
}

TEST_CASE("a launcher that is gone is the agent's fault, and is started again") {
    const Project project;
    const std::string script =
        fmt::format(R"(test -e {} && exec "$0" "$@")", shell_quoted((project.out() / "works").native()));
    BareAgent agent(project, {"sh", "-c", script, CIORCH_PROGRAM});
    const protocol::JobResult result = agent.run();
    CHECK_THAT(result.reason, has("launcher process is gone"));
    CHECK(result.is_agent_fault);
    os::write_file(project.out() / "works", "");
    CHECK(agent.run().conclusion == Conclusion::success);
}

TEST_CASE("a launcher is not started again from a program that was replaced") {
    const Project project;
    const Path program = project.out() / "ciorch";
    os::write_file(program, "exit 1");
    BareAgent agent(project, {"sh", program});
    CHECK_THAT(agent.run().reason, has("launcher process is gone"));
    os::set_modified_at(program, timestamp_now() + 5000);
    const protocol::JobResult result = agent.run();
    CHECK_THAT(result.reason, has("was replaced while it ran"));
    CHECK(result.is_agent_fault);
}

TEST_CASE("a supervisor is not started by exec from a program that was replaced") {
    const Project project;
    const Path program = project.out() / "ciorch";
    std::filesystem::copy_file(CIORCH_PROGRAM, program);
    BareAgent agent(project, {"env", "CIORCH_START_JOBS=exec", program});
    // Such a job ends its supervisor. The next one may have been started already.
    const protocol::Assignment with_secret{.masks = {"secret"}};
    CHECK(agent.run(with_secret).conclusion == Conclusion::success);
    os::set_modified_at(program, timestamp_now() + 5000);
    agent.run(with_secret);
    const protocol::JobResult result = agent.run(with_secret);
    CHECK_THAT(result.reason, has("was replaced while it ran"));
    CHECK(result.is_agent_fault);
}

TEST_CASE("jobs run when their supervisors are started by exec alone") {
    const Setting setting = GENERATE(Setting::host, Setting::sandbox);
    if (!allows(setting)) return;
    Project project(setting);
    project.env()["CIORCH_START_JOBS"] = "exec";
    const Done done = project.run(with_jobs(R"(
        first:
          runs-on: self-hosted
          steps:
            - run: echo made > file; tr '\0' ' ' < /proc/$PPID/cmdline > "$OUT/parent"
            - uses: actions/upload-artifact@v4
              with: {name: made, path: file}
        second:
          needs: first
          runs-on: self-hosted
          steps:
            - uses: actions/download-artifact@v4
              with: {name: made}
            - run: cp file "$OUT/file"
    )"));
    CHECK_EXIT(done, 0);
    CHECK(project.read("file") == "made");
    if (setting == Setting::host) CHECK_THAT(project.read("parent"), has("inside supervisor"));
}

TEST_CASE("a job's processes have neither the command line nor the token of ciorch") {
    Project project(Setting::host);
    project.env()["CIORCH_TOKEN"] = "token-of-the-user";
    const Done done =
        project.run(with_steps(R"(- run: cat /proc/$PPID/cmdline /proc/$PPID/environ | tr '\0' ' ' > "$OUT/parent")"),
                    {"--secret", "UNUSED=secret-argument"});
    CHECK_EXIT(done, 0);
    CHECK_THAT(project.read("parent"), has("inside launcher") && !has("secret-argument") && !has("token-of-the-user"));
}

TEST_CASE("short jobs on the machine share supervisors, and inherit nothing from each other") {
    const std::string change =
        GENERATE(":", "echo ::add-mask::not-yet-secret", "renice -n 7 $PPID", "prlimit --pid $PPID --nofile=99:99",
                 "echo 777 > /proc/$PPID/oom_score_adj", "ionice -c 3 -p $PPID");
    CAPTURE(change);
    Project project(Setting::host);
    project.env()["CHANGE"] = change;
    const Done done = project.run(with_jobs(R"yaml(
        each:
          runs-on: self-hosted
          strategy: {max-parallel: 1, matrix: {a: [1, 2, 3, 4], b: [1, 2, 3]}}
          steps:
            - run: |
                echo $PPID >> "$OUT/parents"
                echo $(nice) $(ulimit -n) $(cat /proc/self/oom_score_adj) $(ionice) "[$LEFT]" $(ls -A) >> "$OUT/seen"
                echo not-yet-secret
                echo LEFT=over >> "$GITHUB_ENV"; touch left-over
                eval "$CHANGE"
    )yaml"),
                                  {"--env", "CHANGE"});
    CHECK_EXIT(done, 0);
    const auto distinct = [&](const char* file) {
        const Strings lines = nonblank_lines(project.read(file));
        return std::set(lines.begin(), lines.end()).size();
    };
    CHECK(distinct("seen") == 1);
    CHECK((distinct("parents") < 12) == (change == ":"));
    CHECK(std::ranges::count_if(nonblank_lines(done.output),
                                [](const auto& line) { return line.ends_with("] not-yet-secret"); }) == 12);
}

TEST_CASE("an upload of the job's folder does not take an earlier step's script along") {
    const Project project;
    const Done done = project.run(with_steps(R"(
        - run: echo 'kept=${{ secrets.WORD }}' >> "$GITHUB_OUTPUT"; echo plain > file
        - uses: actions/upload-artifact@v4
          with: {name: all, path: '${{ runner.workspace }}'}
        - uses: actions/download-artifact@v4
          with: {name: all, path: got}
        - run: grep -rq plain got && ! grep -r '${{ secrets.WORD }}' got
    )"),
                                  {"--secret", "WORD=not-for-artifacts"});
    CHECK_EXIT(done, 0);
}
