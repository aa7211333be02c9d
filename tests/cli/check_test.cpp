#include "ciorch/settings/editing.hpp"

#include "support/project.hpp"

namespace ciorch::test {
namespace {

/// "OUTLOOK kind:subject ..." of a cell, with a `?` behind what is not certain.
std::string outlook_of(const Done& checked, const std::string& key) {
    INFO(checked.all());
    REQUIRE(checked.code == 0);
    const expr::Value json = checked.json();
    for (const expr::Value& cell : json["jobs"].items()) {
        if (cell["cell"].string() != key) continue;
        std::string text = cell["outlook"].string();
        for (const expr::Value& each : cell["obstacles"].items())
            text += fmt::format(" {}:{}{}", each["kind"].string(), each["subject"].string(),
                                each["is_certain"].truthy() ? "" : "?");
        return text;
    }
    return "no such cell";
}

}  // namespace

TEST_CASE("check tells what will not run and why, and runs nothing") {
    const Project project(Setting::host);
    project.shell("git init -q ../remotes/lab/there && git -C ../remotes/lab/there commit -q --allow-empty -m first");
    project.write(".github/workflows/ci.yml", with_jobs(R"(
        test:
          runs-on: ${{ matrix.os }}
          strategy: {matrix: {os: [linux, windows-2022]}}
          steps:
          - uses: actions/checkout@v4
          - run: touch "$HOME/ran"
          - {if: runner.os == 'Windows', run: choco install it}
          - uses: lab/there@main
        publish: {needs: test, runs-on: linux, steps: [run: 'true']}
        tool: {runs-on: linux, steps: [run: no-such-tool --version]}
        secret: {runs-on: linux, steps: [{run: 'true', env: {A: '${{ secrets.ONE }}', B: '${{ secrets.TWO }}'}}]}
        action: {runs-on: linux, steps: [uses: lab/gone@v1, uses: lab/there@v9, uses: ./missing]}
        host: {runs-on: linux, steps: [run: 'git clone https://code.invalid/a; echo https://said.invalid']}
        boxed: {runs-on: linux, container: {image: any, options: --privileged}, steps: [run: no-such-tool]}
        never: {if: false, runs-on: macos-14, steps: [run: 'true']}
    )"));
    project.write(".github/workflows/broken.yml", "on: push");
    const Done done = project.ciorch({"check", "--json", "--secret", "one=1"});
    CHECK(outlook_of(done, "test/os=linux") == "will_run");
    CHECK(outlook_of(done, "test/os=windows-2022") == "will_not_run platform:windows-2022");
    CHECK(outlook_of(done, "publish") == "will_not_run needs:test");
    CHECK(outlook_of(done, "tool") == "will_not_run tool:no-such-tool");
    CHECK(outlook_of(done, "secret") == "may_fail secret:TWO?");
    CHECK(outlook_of(done, "action") == "will_not_run action:./missing action:lab/gone@v1 action:lab/there@v9");
    CHECK(outlook_of(done, "host") == "may_fail host:https://code.invalid?");
    CHECK(outlook_of(done, "boxed") == "will_not_run container:engine container:any");
    CHECK(outlook_of(done, "never") == "skipped");
    CHECK_FALSE(done.json()["ready"].truthy());
    CHECK(outlook_of(project.ciorch({"check", "--json", "--offline"}), "host") == "will_run");
    CHECK_THAT(project.ciorch({"check", "--offline"}).output,
               has("test: 1 will run, 1 will not run") && has("1 workflow cannot be planned") && has("--write"));
    CHECK_FALSE(os::exists(project.home() / "ran"));
    CHECK_FALSE(os::exists(project.root() / ".ciorch"));
}

TEST_CASE("check finds the programs of a script") {
    const auto [script, outlook] = GENERATE(table<std::string, std::string>({
        {"A=1 env -u B C=2 zz-a > zz-file 2>&1 | \\\n  zz-b", "will_not_run tool:zz-a tool:zz-b"},
        {"# zz-a\necho 'x; zz-b' \"y | zz-c\"\ncat <<'END'\nzz-d\nEND\nlist=(zz-e zz-f)", "will_run"},
        {"zz_a() { true; }\nzz_a\nfor zz in zz-b; do true; done\n[[ a && zz-c ]]", "will_run"},
        {"case $A in\n  zz-a|zz-b) zz-c;;\n  zz-d) true;;\nesac\nzz-e", "will_not_run tool:zz-c? tool:zz-e"},
        {"echo \"$(zz-a)\"; zz-b || true", "may_fail tool:zz-a? tool:zz-b?"},
        {"if command -v zz-a; then zz-a; fi; ${{ steps.a.outputs.b }} x", "will_run"},
        {"git install zz-a==1\nzz-a\nzz-b", "may_fail tool:zz-b?"},
        {"echo \"$( ' ` << ${", "will_run"},
    }));
    const Project project(Setting::host);
    project.write(".github/workflows/ci.yml", with_steps("- run: |\n    " + replace_all(script, "\n", "\n    ")));
    CHECK(outlook_of(project.ciorch({"check", "--json"}), "job") == outlook);
}

TEST_CASE("check knows the tools of a base") {
    if (!has_sandbox()) return;
    const Project project(Setting::sandbox);
    project.write(".github/workflows/ci.yml", with_steps("- run: sudo apt-get update; gh --version | grep gh; zz-a"));
    CHECK(outlook_of(project.ciorch({"check", "--json", "--base", "local"}), "job") == "may_fail tool:zz-a?");
}

TEST_CASE("check --write makes the bare command pass") {
    const Project project(Setting::host);
    project.write(".github/workflows/ci.yml", with_jobs(R"(
        test:
          runs-on: ${{ matrix.os }}
          strategy: {matrix: {os: [linux, windows-2022, macOS-14, linux-s390x]}}
          steps: [run: 'true']
    )"));
    project.write(".ciorch/config.yml", "# Ours\nmax-log: 1M");
    CHECK_EXIT(project.ciorch({"run"}), 3);
    CHECK(project.ciorch({"check", "--write", "--json"}).json()["ready"].truthy());
    CHECK_THAT(project.ciorch({"check", "--write"}).output, has("nothing to add"));
    CHECK(project.shell("cat .ciorch/config.yml") ==
          "# Ours\nmax-log: 1M\nskip-platforms: ['linux-s390x', 'macos-*', 'windows-*']");
    CHECK_EXIT(project.ciorch({"run"}), 0);
}

TEST_CASE("check --write keeps what the file has, however that is written") {
    const auto [before, after] = GENERATE(table<std::string, std::string>({
        {"", "skip-platforms: ['new']\n"},
        {"skip-platforms: [old] # why\n", "skip-platforms: ['new', old] # why\n"},
        {"skip-platforms: []\n", "skip-platforms: ['new']\n"},
        {"skip-platforms: old # why\n", "skip-platforms: ['new', old] # why\n"},
        {"skip-platforms:\nparallel: 1\n", "skip-platforms: ['new']\nparallel: 1\n"},
        {"# skip-platforms: [x]\r\nskip-platforms:\r\n  - old\r\n",
         "# skip-platforms: [x]\r\nskip-platforms:\r\n  - 'new'\r\n  - old\r\n"},
        {"{parallel: 1}", "{skip-platforms: ['new'], parallel: 1}"},
    }));
    CHECK(settings::with_skipped_platforms(before, {"new"}) == after);
    CHECK_THROWS_WITH(settings::with_skipped_platforms("skip-platforms: >-\n  old\n", {"new"}), has("add 'new'"));
}

TEST_CASE("a workflow is found by its bare name, and a local repository's runs by its folder or name") {
    const Project project(Setting::host);
    project.write(".github/workflows/ci.yml", with_steps("- run: 'true'"));
    project.commit();
    for (const char* command : {"lint", "plan", "run"}) CHECK_EXIT(project.ciorch({command, "ci.yml"}), 0);
    CHECK_EXIT(project.ciorch({"run", "other.yml"}), 2);
    const auto count = [&](const std::string& repository) {
        return project.ciorch({"runs", "--json", "--repo", repository}).json().items().size();
    };
    CHECK(count(".") == 1);
    CHECK(count("local/project") == 1);
    CHECK(count("lab/other") == 0);
    CHECK(count(project.home()) == 0);
    CHECK_EXIT(project.ciorch({"runs", "--repo", "missing"}), 2);
}

}  // namespace ciorch::test
