#include "support/conda_project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// The version that the step says and the next one runs, or else the log.
std::string python_for(const Project& project, const std::string& inputs, std::string_view ref = "v6") {
    const Done done = project.run(with_steps(replace_all(replace_all(R"sh(
        - uses: actions/checkout@v4
        - {uses: actions/setup-python@REF, id: it, with: {INPUTS}}
        - run: |
            test "$(python)" = "${{ steps.it.outputs.python-version }} $pythonLocation"
            test "$(command -v python)" = "${{ steps.it.outputs.python-path }}"
            echo ${{ steps.it.outputs.python-version }} > "$OUT/version"
    )sh",
                                                                     "INPUTS", inputs),
                                                         "REF", ref)));
    return done.code == 0 ? project.read("version") : done.all();
}

}  // namespace

TEST_CASE("setup-python takes the newest version in a range") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    for (const auto& [range, version] : StringMap{{"3.10", "3.10.4"},
                                                  {"3.x", "3.11.2"},
                                                  {"3.9.5", "3.9.5"},
                                                  {">=3.9 <3.11", "3.10.4"},
                                                  {"<= 3.10", "3.10.4"},
                                                  {"~3.9", "3.9.5"},
                                                  {"^3.9", "3.11.2"},
                                                  {"3.8 - 3.10", "3.10.4"},
                                                  {"3.7 || 3.9", "3.9.5"},
                                                  {">3.9,!=3.11.*", "3.10.4"},
                                                  {"~=3.9.1", "3.9.5"},
                                                  {"~=3.9", "3.9.5"},
                                                  {"3.11\\n3.9", "3.9.5"}}) {
        INFO(range);
        CHECK(python_for(project, "python-version: \"" + range + "\"") == version);
    }
    CHECK_THAT(python_for(project, "python-version: '3.1'"), has("does not exist"));
    CHECK_THAT(python_for(project, "python-version: latest"), has("'latest' is not a version"));
    CHECK_THAT(python_for(project, "python-version: '3.9', architecture: x86"),
               has("this machine is") && has("the real actions/setup-python runs"));
}

TEST_CASE("setup-python reads the version from a file") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    for (const auto& [file, text] :
         StringMap{{"pyproject.toml", "[project]\r\nrequires-python = '>=3.9, <3.11'\r\n"},
                   {"poetry/pyproject.TOML", "[tool.poetry.dependencies]\npython = \"~3.10\""},
                   {"Pipfile", "[requires]\npython_version = '3.10'"},
                   {".tool-versions", "nodejs 20\npython 3.10.4 # ours"},
                   {".python-version", "\xEF\xBB\xBF# ours\r\n3.10\r\n"}}) {
        INFO(file);
        project.write(file, text);
        CHECK(python_for(project, "python-version-file: " + file) == "3.10.4");
    }
    CHECK(python_for(project, "") == "3.10.4");
    project.write("Pipfile", "[requires");
    CHECK_THAT(python_for(project, "python-version-file: Pipfile"), has("Pipfile:1"));
}

TEST_CASE("setup-python keeps pip's downloads for as long as the requirements stay") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    const std::string workflow = with_steps(R"(
        - uses: actions/checkout@v4
        - {uses: actions/setup-python@v5, id: it, with: {python-version: '3.9', cache: pip}}
        - run: |
            mkdir -p "$PIP_CACHE_DIR"; echo run >> "$PIP_CACHE_DIR/log"
            echo ${{ steps.it.outputs.cache-hit }} $(wc -l < "$PIP_CACHE_DIR/log") >> "$OUT/seen"
    )");
    CHECK_THAT(project.run(workflow).output, has("no file in the workspace matches **/requirements.txt"));
    for (const char* requirements : {"a", "a", "b"}) {
        project.write("requirements.txt", requirements);
        CHECK_EXIT(project.run(workflow), 0);
    }
    CHECK(project.read("seen") == "false 1\ntrue 2\nfalse 2");
}

TEST_CASE("setup-python lays Python out as GitHub does and hides nothing of the system's") {
    const Setting setting = GENERATE(Setting::host, Setting::sandbox, Setting::users_sandbox);
    if (!has_program("micromamba") || !allows(setting)) return;
    const CondaProject project(setting);
    project.publish("python", "3.12.1",
                    "mkdir -p lib/python3.12/lib-dynload; touch lib/{libpython3.12.so,python3.12/lib-dynload/_ssl.so}");
    project.publish("openssl", "3.0", "mkdir -p lib/pkgconfig; touch lib/{libssl.so,pkgconfig/openssl.pc}");
    project.publish("setuptools", "80");
    project.shell(
        R"(sed -i 's/\("version": "3.12.1"[^}]*"depends": \[\)/\1"openssl", "setuptools"/' "$CHANNEL/noarch/repodata.json")");
    CHECK_EXIT(project.run(with_steps(R"sh(
        - {uses: actions/setup-python@v5, with: {python-version: '3.12'}, env: {LD_LIBRARY_PATH: /earlier}}
        - run: |
            cd "$pythonLocation"; echo "${PWD#"$RUNNER_TOOL_CACHE"/}" > "$OUT/place"
            test "$(./python)" = "3.12.1 $PWD"; test "$LD_LIBRARY_PATH" = "$PWD/lib:/earlier"
            test "$(echo bin/* lib/*)" = 'bin/pip bin/pip3.12 bin/python lib/libpython3.12.so lib/python3.12'
            test -e lib/python3.12/lib-dynload/../../libssl.so; touch mine
        - {uses: actions/setup-python@v5, with: {python-version: '3.12'}}
        - run: test -e "$pythonLocation/mine"
    )sh")),
               0);
    CHECK(project.read("place").starts_with("Python/3.12.1/") == (setting != Setting::host));
    CHECK_EXIT(project.run(with_steps(R"(
        - {uses: actions/setup-python@v5, with: {python-version: '3.12'}}
        - run: test ! -e "$pythonLocation/mine"
    )")),
               0);
}

TEST_CASE("a pinned setup-python behaves as that release did") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    project.publish("python-freethreading", "3.11.2");
    project.publish("pypy3.9", "7.3.15");
    project.shell(
        R"(sed -i 's/\("name": "pypy3.9"[^}]*"depends": \[\)/\1"python 3.9.*"/' "$CHANNEL/noarch/repodata.json")");
    CHECK_EXIT(project.run(with_steps(R"sh(
        - {uses: actions/setup-python@v3, id: a}
        - {uses: actions/setup-python@v5, id: b, with: {python-version: 3.11t}}
        - {uses: actions/setup-python@v5, id: c, with: {python-version: pypy3.9}}
        - {uses: actions/setup-python@v6, id: d, with: {python-version: pypy3.9}}
        - {uses: actions/setup-python@v5.4.0, id: e, with: {python-version: '3.10', freethreaded: true}}
        - run: echo ${{ join(steps.*.outputs.python-version, ' ') }} > "$OUT/seen"
    )sh")),
               0);
    CHECK(project.read("seen") == "3.11.2 3.11.2t pypy7.3.15 pypy3.9.5-7.3.15 3.10.4");
    project.write("Pipfile", "[requires]\npython_version = '3.10'");
    CHECK_THAT(python_for(project, "python-version-file: Pipfile", "v5"), has("needs setup-python v6"));

    project.write("requirements.txt", "");
    CHECK(python_for(project, "python-version: 3.9, cache: pip") == "3.9.5");
    CHECK_THAT(python_for(project, "python-version: 3.9, cache: pip", "v5"), has("there is nothing to cache"));
}

TEST_CASE("setup-python caches each project of Poetry and gives it the Python") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    project.write("app/poetry.lock", "a");
    CHECK_THAT(python_for(project, "python-version: 3.9, cache: poetry"), has("there is no poetry on the PATH"));
    project.write("bin/poetry",
                  "#!/bin/sh\n"
                  R"sh(
        case "$*" in *.path) echo "$POETRY_CACHE_DIR" ;; *in-project) echo true ;; *) mkdir -p .venv; "$3" >> .venv/log ;; esac
    )sh");
    project.shell("chmod +x bin/poetry");
    const std::string workflow = with_steps(R"(
        - uses: actions/checkout@v4
        - run: echo "$PWD/bin" >> "$GITHUB_PATH"
        - {uses: actions/setup-python@v5, with: {python-version: '3.9', cache: poetry}}
        - run: grep -c ^3.9.5 app/.venv/log >> "$OUT/seen"
    )");
    CHECK_EXIT(project.run(workflow), 0);
    CHECK_EXIT(project.run(workflow), 0);
    CHECK(project.read("seen") == "1\n2");
}

TEST_CASE("setup-python makes an annotation of a traceback") {
    const Project project;
    const Done done = project.run(with_steps(R"sh(
        - {uses: actions/setup-python@v5, with: {cache: pip}}
        - run: printf '  File "a.py", line 3, in f\n    raise ValueError(%s)\n' "'bad'"
    )sh"));
    CHECK_EXIT(done, 0);
    CHECK(done.cell("job")["annotations"].items().back()["message"].string() == "bad");
}
