#include "support/conda_project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Its `conda` prints its arguments, and its shell function can activate.
class MinicondaProject : public CondaProject {
public:
    explicit MinicondaProject(Setting setting = Setting::automatic) : CondaProject(setting) {
        for (const char* version : {"24.9.2", "25.1.0"}) {
            publish("conda", version, dedent(R"sh(
                mkdir -p etc/profile.d condabin
                cat > etc/profile.d/conda.sh << 'END'
                conda() {
                    if [ "$1" = activate ]; then eval "$(conda shell.posix "$@")"; return; fi
                    echo -n x >> "$OUT/activations"
                    echo "export CONDA_PREFIX='$3' PATH='$3/bin:$PATH'"
                    find "$3/etc/conda/activate.d" -name '*.sh' -printf ". '%p'\n" 2> /dev/null || true
                }
                END
                printf '#!/bin/sh\necho %s\n' $version > condabin/conda; chmod +x condabin/conda
            )sh"));
        }
    }

    Done run_after(std::string_view inputs, std::string_view steps, std::string_view ref = "v3") const {
        return run(
            with_steps(fmt::format("- uses: actions/checkout@v4\n"
                                   "- {{uses: conda-incubator/setup-miniconda@{}, id: it, with: {{{}}}}}\n{}",
                                   ref, inputs, dedent(steps))));
    }
};

}  // namespace

TEST_CASE("after setup-miniconda a login shell stops at the first error") {
    if (!has_program("micromamba")) return;
    const MinicondaProject project(GENERATE(Setting::host, Setting::automatic));
    const std::string steps = replace_all(R"sh(
        - {shell: 'bash -l {0}', run: 'false; true', ON}
        - {shell: 'bash -el {0}', run: 'false | cat', ON}
        - {shell: 'sh -l {0}', run: 'false; true', ON}
        - {shell: 'bash {0}', run: 'bash -lc "false; true"', ON}
        - {shell: 'bash {0}', run: '. "$CONDA/etc/profile.d/conda.sh"; false; true', ON}
        - {shell: 'bash {0}', run: 'false; true', ON}
        - run: echo ${{ join(steps.*.outcome, ' ') }} > "$OUT/seen"
    )sh",
                                          "ON}", "continue-on-error: true, id: ID}");
    std::string numbered = steps;
    for (char id = 'a'; numbered.contains("ID"); ++id) numbered.replace(numbered.find("ID"), 2, 1, id);
    CHECK_EXIT(project.run_after("", numbered), 0);
    CHECK(project.read("seen") == "success failure failure failure failure failure success");
    CHECK_EXIT(project.run_after("run-init: false", "- {shell: 'bash -l {0}', run: 'false; true'}", "v4"), 0);
    const Done older = project.run_after("run-init: false", "- {shell: 'bash -l {0}', run: 'false; true'}");
    CHECK_EXIT(older, 1);
    CHECK_THAT(older.output, has("no input 'run-init'"));
}

TEST_CASE("a login shell asks conda how to activate only when the answer may have changed") {
    if (!has_program("micromamba") || !has_sandbox()) return;
    const MinicondaProject project(Setting::sandbox);
    const std::string workflow =
        with_steps(replace_all(R"sh(
        - {uses: conda-incubator/setup-miniconda@v3, with: {auto-activate-base: false}}
        - {shell: 'bash -l {0}', run: 'NOTE'}
        - {shell: 'bash -l {0}', run: 'NOTE; mkdir -p $CONDA_PREFIX/etc/conda/activate.d; echo HOOK=a > $_/hook.sh'}
        - {shell: 'bash -l {0}', run: 'NOTE; echo HOOK=b > $CONDA_PREFIX/etc/conda/activate.d/hook.sh'}
        - {shell: 'bash -l {0}', run: 'NOTE; echo /opt/more >> $GITHUB_PATH'}
        - {shell: 'bash -l {0}', run: 'NOTE; echo "auto_stack: 1" >> ~/.condarc'}
        - {shell: 'bash -l {0}', run: 'NOTE; echo {} > $CONDA_PREFIX/conda-meta/state'}
        - {shell: 'bash -l {0}', run: 'NOTE; rm $CONDA_PREFIX/conda-meta/state; echo "auto_stack: 2" >> ~/.condarc'}
        - {shell: 'bash -l {0}', run: 'NOTE'}
    )sh",
                               "NOTE", R"(echo -n "$(wc -c < "$OUT/activations")${HOOK-} " >> "$OUT/seen")"));
    CHECK_EXIT(project.run(workflow, {"--resume"}), 0);
    CHECK(project.read("seen") == "1 1 2a 2b 3b 4b 5b 6b");
    CHECK_EXIT(project.run(workflow, {"--resume"}), 0);
    CHECK(project.read("seen") == "1 1 2a 2b 3b 4b 5b 6b 6b");
}

TEST_CASE("setup-miniconda makes a real folder that a cache can hold") {
    if (!has_program("micromamba") || !has_sandbox()) return;
    const MinicondaProject project(Setting::sandbox);
    const std::string steps = R"sh(
        - {uses: actions/cache@v4, id: cache, with: {path: '${{ env.CONDA }}/envs', key: k}}
        - {if: steps.cache.outputs.cache-hit != 'true', run: 'touch "$CONDA/envs/test/mine"'}
        - shell: bash -l {0}
          run: test "$(python)" = "3.9.5 $CONDA/envs/test"; test -e "$CONDA_PREFIX/mine"
    )sh";
    CHECK_EXIT(project.run_after("python-version: 3.9", steps), 0);
    const Done again = project.run_after("python-version: 3.9", steps);
    CHECK_EXIT(again, 0);
    CHECK_THAT(again.output, has("Restored the cache entry k"));
}

TEST_CASE("setup-miniconda tells which environment file it has used") {
    if (!has_program("micromamba")) return;
    const MinicondaProject project;
    const std::string steps = R"sh(
        - shell: bash -l {0}
          env: {FILE: '${{ steps.it.outputs.environment-file }}', TEXT: '${{ steps.it.outputs.environment-file-content }}'}
          run: |
            test "$(cat "$FILE")" = "$(echo "$TEXT")"; test ! -e "$CONDA/envs/lab"
            echo "${FILE#"$PWD"/} ${{ steps.it.outputs.environment-file-was-patched }} $(python | cut -d ' ' -f 1)" > "$OUT/seen"
    )sh";
    project.write("ci/env.yml", "{name: lab, dependencies: [python=3.9]}");
    CHECK_EXIT(project.run_after("environment-file: ci/env.yml", steps), 0);
    CHECK(project.read("seen") == "ci/env.yml false 3.9.5");
    for (const char* text : {"{name: lab, dependencies: [python=3.9]}", "name: lab"}) {
        project.write("ci/env.yml", text);
        CHECK_EXIT(project.run_after("environment-file: ci/env.yml, python-version: '3.10'", steps), 0);
        CHECK(project.read("seen") == "ci/setup-miniconda-patched-env.yml true 3.10.4");
    }
    project.write("ci/env.yml", "dependancies: [python]");
    CHECK_THAT(project.run_after("environment-file: ci/env.yml", steps).output, has("did you mean 'dependencies'"));
}

TEST_CASE("setup-miniconda solves with the file's channels before those of its inputs") {
    if (!has_program("micromamba")) return;
    const MinicondaProject project;
    project.shell(R"(mkdir old; cp -r "$CHANNEL/noarch" old)");
    project.publish("tool", "2.0");
    project.shell(R"(mkdir new; cp -r "$CHANNEL/noarch" new)");
    project.write("env.yml", "{channels: [./old], dependencies: [tool]}");
    CHECK_EXIT(project.run_after("environment-file: env.yml, channels: ./new, channel-priority: strict",
                                 "- {shell: 'bash -l {0}', run: 'tool | grep ^1.0'}"),
               0);
}

TEST_CASE("setup-miniconda installs a file into base only in the releases that did") {
    if (!has_program("micromamba")) return;
    const MinicondaProject project;
    project.write("env.yml", "dependencies: [tool, conda=24]");
    const std::string inputs = "environment-file: env.yml, activate-environment: base";
    const std::string steps = "- {shell: 'bash -l {0}', run: 'tool; $CONDA/bin/conda | grep ^24'}";
    for (const char* ref : {"v2", "v3.2.0", "835234971496cad1653abb28a638a281cf32541f"})
        CHECK_EXIT(project.run_after(inputs, steps, ref), 0);
    const Done done = project.run_after(inputs, steps);
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.output, has("'environment-file' is not installed"));
}

TEST_CASE("an installer of setup-miniconda chooses the place and the version of conda") {
    if (!has_program("micromamba") || !has_sandbox()) return;
    const MinicondaProject project(Setting::sandbox);
    project.publish("mamba", "2.0");
    CHECK_EXIT(project.run_after("miniforge-version: 24.9.2-0, python-version: 3.9", R"sh(
        - run: test "$(~/miniconda3/bin/conda)" = "24.9.2 $HOME/miniconda3"; mamba
        - {uses: conda-incubator/setup-miniconda@v3, with: {activate-environment: ./second}}
        - shell: bash -l {0}
          run: test "$CONDA $CONDA_PREFIX" = "$HOME/miniconda3 $PWD/second"; "$CONDA/envs/test/bin/python"
    )sh"),
               0);
    CHECK_FALSE(os::exists(project.home() / "miniconda3"));
    CHECK_EXIT(project.run_after("miniconda-version: latest, installation-dir: '${{ runner.temp }}/c'",
                                 R"sh(- run: test "$("$CONDA/bin/conda")" = "25.1.0 $RUNNER_TEMP/c")sh"),
               0);
}

TEST_CASE("setup-miniconda refuses what it cannot honour") {
    if (!has_program("micromamba")) return;
    const MinicondaProject project(Setting::host);
    project.write("src/file", "");
    project.write("env.yml", "{dependencies: [tool], platforms: [linux-64]}");
    for (const auto& [inputs, cause] :
         StringMap{{"installer-url: 'file:///installer.sh'", "would delete the profiles"},
                   {"conda-version: 24, auto-update-conda: true", "cannot be combined with 'auto-update-conda'"},
                   {"python-version: 3.9, activate-environment: ''", "needs a name"},
                   {"environment-file: env.yml", "the section 'platforms'"},
                   {"activate-environment: ..", "is not a name"},
                   {"activate-environment: ./src", "is not a conda environment"}}) {
        const Done done = project.run_after(inputs, "- run: 'true'");
        CHECK_EXIT(done, 1);
        CHECK_THAT(done.output, has(cause));
    }
}
