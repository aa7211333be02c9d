#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("a job with too many processes fails and says so") {
    if (!has_sandbox()) return;
    const Project project(GENERATE(Setting::sandbox, Setting::users_sandbox));
    const std::string workflow = with_steps("- run: for i in $(seq 30); do sleep $TIME & done; wait");
    const Done done = project.run(workflow, {"--max-processes", "20", "--env", "TIME=100"});
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(), has("more than the 20 of --max-processes"));
    CHECK_EXIT(project.run(workflow, {"--max-processes", "40", "--env", "TIME=0.3"}), 0);
}

TEST_CASE("a job that writes more than --max-disk fails, wherever it writes") {
    if (!has_sandbox()) return;
    const Project project(GENERATE(Setting::sandbox, Setting::users_sandbox));
    project.shell("mkdir ~/old");
    const std::string workflow =
        with_steps(std::string("- run: head -c 3M /dev/zero > ") + GENERATE("big", "/tmp/big", "~/old/big; sleep 100"));
    const Done done = project.run(workflow, {"--max-disk", "2M"});
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(), has("more than the 2 MiB of --max-disk"));
    CHECK_EXIT(project.run(with_steps("- run: head -c 1M /dev/zero > big"), {"--max-disk", "2M"}), 0);
}

TEST_CASE("a job that fills the disk fails, and leaves it usable") {
    Project project(GENERATE(Setting::host, Setting::sandbox));
    if (!has_back_end(is_root(), "root") || !has_sandbox()) return;
    project.write("hog.yml", with_steps("- run: head -c 200M /dev/zero > big"));
    project.write("next.yml", with_steps("- run: 'true'"));
    project.write("start", R"sh(
        mkdir "$CIORCH_HOME"; mount -t tmpfs -o size=60M none "$CIORCH_HOME"
        "$CIORCH" run hog.yml || echo "ended with $?"
        test "$(df -m --output=avail "$CIORCH_HOME" | tail -1)" -gt 50
        "$CIORCH" show last --json | grep -c '"reason": .*disk is full'
        "$CIORCH" run next.yml
    )sh");
    CHECK_THAT(project.shell("unshare -m bash -e start 2>&1"), has("ended with 1"));
}
