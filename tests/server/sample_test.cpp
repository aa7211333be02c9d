#include "ciorch/base/encoding.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

const Path samples = Path(CIORCH_SOURCE_DIR) / "../shared/samples";

/// Adds the sample with one step for each job, which sleeps until the test releases `go`.
void add_sleeping_sample(const Team& team, const std::string& name) {
    std::string text;
    bool is_in_steps = false;
    for (const auto& line : split(decode_text_file(os::read_file(samples / name).value()), '\n')) {
        const auto depth = line.find_first_not_of(' ');
        if (depth <= 4 && line[depth] != '#' && line[depth] != '-') is_in_steps = false;
        if (is_in_steps) continue;
        text += line + "\n";
        is_in_steps = trim(line) == "steps:";
        if (is_in_steps)
            text += fmt::format(
                "    - run: |\n        cd '{}'; echo 1 > $GITHUB_RUN_ID\n"
                "        echo \"GPUs=$CUDA_VISIBLE_DEVICES\"; until [ -e go ]; do sleep 0.05; done\n",
                team.out().native());
    }
    team.write(".github/workflows/" + name, text);
}

}  // namespace

TEST_CASE("BigDL's filters and cancel-in-progress behave as on GitHub") {
    if (!has_back_end(os::exists(samples), "../shared")) return;
    Team team;
    add_sleeping_sample(team, "nano_unit_tests_pytorch.yml");
    team.push_quietly();
    team.start_server({"--platform", "ubuntu-20.04=host"});
    team.add_repository();

    team.write("python/orca/a.py", "");
    CHECK_THAT(reasons_of(team.push()), has("no run"));
    team.write("python/nano/a.py", "1");
    CHECK_THAT(reasons_of(team.push("refs/heads/topic")), has("no run"));
    const Value first_push = run_of(team.push());
    team.write("python/nano/a.py", "2");
    const Value second_push = run_of(team.push());
    team.write("python/nano/a.py", "3");
    const Value opened = run_of(team.propose(5));
    const Value other = run_of(team.propose(6));
    // Its paths are those of the whole pull request, and not of the last push.
    const Value updated = run_of(team.propose(5, false, "synchronize"));
    CHECK(team.await_run(opened).report["conclusion"].string() == "cancelled");

    team.release("go");
    for (const Value& run : {first_push, second_push, other, updated}) {
        const Done done = team.await_run(run);
        CHECK_EXIT(done, 0);
        CHECK(done.report["jobs"].items().size() == 17);
    }
}

TEST_CASE("Paddle's workflow runs for pushes to develop and all pull requests") {
    if (!has_back_end(os::exists(samples), "../shared")) return;
    Team team;
    add_sleeping_sample(team, "paddle_ci.yaml");
    team.release("go");
    team.start_server();
    team.add_repository();
    CHECK_THAT(reasons_of(team.push()), has("no run"));
    CHECK_EXIT(team.await_run(run_of(team.push("refs/heads/develop"))), 0);
    CHECK_EXIT(team.await_run(run_of(team.propose(1))), 0);
}

TEST_CASE("Burn's GPU cells land on the GPU agent and its Windows cell says what it waits for") {
    if (!has_back_end(os::exists(samples), "../shared")) return;
    Team team;
    add_sleeping_sample(team, "burn_ci.yml");
    team.push_quietly();
    team.start_server({"--no-agent"});
    team.start_agent("gpu", {"--gpu-ids", "0,1", "--label", "ubuntu-22.04", "--parallel", "8"});
    team.start_agent("plain", {"--label", "ubuntu-22.04", "--parallel", "8"});
    team.add_repository();

    team.write("README.md", "");
    CHECK_THAT(reasons_of(team.push()), has("no run"));
    team.write("src/lib.rs", "1");
    const Value replaced = run_of(team.push());
    team.await(replaced.to_string());
    team.write("src/lib.rs", "2");
    const Value run = run_of(team.push());
    CHECK(team.await_run(replaced).report["conclusion"].string() == "cancelled");
    team.release("go");

    Done now;
    eventually([&] {
        now = team.look(run);
        return split(now.conclusions(), ' ').size() == 11 &&
               split(replace_all(now.conclusions(), ":success", "\n"), '\n').size() == 11;
    });
    for (const Value& job : now.report["jobs"].items()) {
        const std::string& id = job["id"].string();
        INFO(id);
        if (id.starts_with("windows")) {
            CHECK(job["reason"].string() == "waits for an agent with the label 'windows-2022'");
        } else {
            const bool needs_gpu = id.contains("cuda") || id.contains("vulkan") || id.contains("wgpu");
            CHECK(job["agent"].string() == (needs_gpu ? "gpu" : "plain"));
        }
    }
    CHECK_THAT(team.must({"show", run.to_string()}), has("waits for an agent with the label 'windows-2022'"));
}
