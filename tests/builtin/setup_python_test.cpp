#include "support/conda_project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// The version that the step says and the next one runs, or else why the job failed.
std::string python_for(const Project& project, const std::string& inputs) {
    const Done done = project.run(with_steps(replace_all(R"sh(
        - uses: actions/checkout@v4
        - {uses: actions/setup-python@v5, id: it, with: {INPUTS}}
        - run: |
            test "$(python)" = "${{ steps.it.outputs.python-version }} $pythonLocation"
            test "$(command -v python)" = "${{ steps.it.outputs.python-path }}"
            echo ${{ steps.it.outputs.python-version }} > "$OUT/version"
    )sh",
                                                         "INPUTS", inputs)));
    return done.code == 0 ? project.read("version") : done.cell("job")["reason"].string();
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
                                                  {"3.11\\n3.9", "3.9.5"}}) {
        INFO(range);
        CHECK(python_for(project, "python-version: \"" + range + "\"") == version);
    }
    CHECK_THAT(python_for(project, "python-version: '3.1'"), has("does not exist"));
    CHECK_THAT(python_for(project, "python-version: latest"), has("'latest' is not a version"));
    CHECK_THAT(python_for(project, "python-version: '3.9', architecture: x86"), has("this machine is"));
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
