#include "support/clock.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("gc removes nothing for a jump of the clock until that has lasted a week") {
    if (!has_faketime()) return;
    Project project;
    project.run(with_steps(R"(
        - run: echo 1 > file
        - {uses: actions/upload-artifact@v4, with: {name: result, path: file}}
        - {uses: actions/cache/save@v4, with: {key: k, path: file}}
    )"));
    const auto files_left = [&] { return project.shell(R"(find "$CIORCH_HOME" -name '*.data' | wc -l)"); };
    set_clock(project, "+400d");
    CHECK_THAT(project.ciorch({"gc", "--run-days", "90"}).output, has("0 runs") && has("the clock jumped"));
    CHECK(files_left() == "2");
    set_clock(project, "+408d");
    CHECK_THAT(project.ciorch({"gc", "--run-days", "90"}).output, has("1 run "));
    CHECK(files_left() == "0");
}

TEST_CASE("gc keeps a snapshot whose users it cannot read") {
    const Project project;
    project.shell(R"(
        git init -q inner; echo held > inner/file; git -C inner add file
        git -C inner -c user.name=t -c user.email=t@example.com commit -qm inner
        printf '[submodule "inner"]\npath = inner\nurl = ./inner\n' > .gitmodules
    )");
    project.commit();
    CHECK_EXIT(project.run(with_steps(R"(
        - {uses: actions/checkout@v4, with: {submodules: true}}
        - run: grep held inner/file
    )")),
               0);
    // A link to itself cannot be read, not even by root.
    const std::string path = GENERATE("runs/1/grant.json", "runs/1", "runs", "sources/*/*/*.json");
    const auto for_each_file = [&](std::string_view script) {
        project.shell(fmt::format(R"(cd "$CIORCH_HOME"; for file in $(cat "$OUT/files"); do {}; done)", script));
    };
    project.shell(fmt::format(R"(cd "$CIORCH_HOME"; ls -d {} > "$OUT/files")", path));
    for_each_file("mv $file $file.away; ln -s $(basename $file) $file");
    CHECK_THAT(project.ciorch({"gc"}).all(), has("0 source snapshots") || has("symbolic links"));
    for_each_file("rm $file; mv $file.away $file");
    CHECK_EXIT(project.rerun({"1"}), 0);
}
