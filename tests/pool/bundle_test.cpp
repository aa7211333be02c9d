#include "support/team.hpp"
#include "support/with_engine.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// From then on, the project's ciorch is a link to a bundle that has been moved.
void use_moved_bundle(Project& project) {
    project.shell(R"(
        "$CIORCH" bundle ~/first && ~/first/ciorch bundle ~/second && rm -r ~/first
        mv ~/second ~/'moved bundle' && ln -s 'moved bundle/ciorch' ~/ciorch
    )");
    project.env()["CIORCH"] = project.home() / "ciorch";
}

}  // namespace

TEST_CASE("a bundle runs from any path with only its own libraries") {
    Project project;
    use_moved_bundle(project);
    CHECK(project.shell("cd ~/moved*; ./ciorch eval 1; sh ciorch eval 2; PATH=$HOME:$PATH ciorch eval 3") == "1\n2\n3");
    const Done done = project.run(with_steps(R"(
        - run: |
            grep -o '/.*\.so.*' /proc/$PPID/maps | grep -v 'libhwloc\|libudev\|libnvidia' | xargs -d '\n' dirname | sort -u > "$OUT/folders"
            echo "[$LD_LIBRARY_PATH]" > "$OUT/path"
    )"),
                                  {"--isolation", "host"});
    CHECK_EXIT(done, 0);
    CHECK(project.read("folders") == project.home() / "moved bundle/lib");
    CHECK(project.read("path") == "[]");

    if (has_sandbox())
        CHECK_EXIT(project.run(with_steps("- run: '! grep -a bundle /proc/1/cmdline'"), {"--isolation", "sandbox"}), 0);

    const Done again = project.ciorch({"bundle", project.home()});
    CHECK(again.code == 2);
    CHECK_THAT(again.errors, has("is not empty"));
}

TEST_CASE("a server and an agent start themselves again from a bundle") {
    Team team;
    use_moved_bundle(team);
    team.start_server({"--label", "inner"});
    team.start_agent("outer", {"--label", "outer"});
    team.add_repository();
    team.workflow(
        with_jobs("t: {runs-on: '${{ matrix.on }}', strategy: {matrix: {on: [inner, outer]}}, steps: [run: 'true']}"));
    CHECK(team.await_run(run_of(team.push())).conclusions() == "t/on=inner:success t/on=outer:success");
}

TEST_CASE("a bundle carries itself into a container") {
    if (!has_engine()) return;
    WithEngine project;
    use_moved_bundle(project);
    const Done done = project.run(
        with_jobs("t: {runs-on: ubuntu-latest, container: ciorch-test/busybox, steps: [run: cat /www/index.html]}"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("hello"));
}
