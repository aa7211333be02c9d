#include "support/conda_project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// A `pip` whose `python -m pip install -r FILE` shows its arguments and the file.
void publish_telling_pip(const CondaProject& project) {
    project.publish("pip", "25.0", R"(printf '#!/bin/sh\necho "$*"; cat "$5"\n' > bin/python; chmod +x bin/python)");
}

}  // namespace

TEST_CASE("every login shell has the job's environment whatever the profile activates") {
    if (!has_program("micromamba")) return;
    const CondaProject project(GENERATE(Setting::host, Setting::automatic));
    project.shell(R"sh(
        micromamba create -qy -p "$CHANNEL/../users" python=3.11; mkdir ~/bin; cp "$CHANNEL/../users/bin/python" ~/bin
        echo "export CONDA_PREFIX='$CHANNEL/../users' CONDA_SHLVL=1; PATH=\$CONDA_PREFIX/bin:\$PATH" > ~/.profile
    )sh");
    const std::string steps = dedent(R"sh(
        - {shell: 'bash -el {0}', run: 'CHECK'}
        - {shell: 'sh -l {0}', run: 'CHECK'}
        - {shell: 'bash -il {0}', run: 'CHECK'}
        - {shell: 'bash --login -eu {0}', run: 'CHECK', env: {BASH_ENV: /dev/null}}
        - run: bash -lc 'CHECK'
    )sh");
    const std::string checks =
        replace_all(steps, "CHECK", R"sh(test "$(python)" = "3.9.5 $(readlink -f "$CONDA_PREFIX")")sh");
    const std::string machines_python = "- run: echo ~/bin >> $GITHUB_PATH\n";
    CHECK_EXIT(project.run(with_steps(machines_python +
                                      setup_micromamba_step("environment-name: a, create-args: python=3.9") + checks)),
               0);
    CHECK_EXIT(project.run(with_steps(checks) + "    conda: {packages: [python=3.9]}\n"), 0);
}

TEST_CASE("an environment that a step has put in the profile stays in front") {
    if (!has_program("micromamba")) return;
    const CondaProject project(Setting::host);
    CHECK_EXIT(project.run(with_steps(R"sh(
        - {uses: actions/setup-python@v5, with: {python-version: '3.9'}}
        - run: |
            sleep 0.02; micromamba create -qy -p "$RUNNER_TEMP/own" python=3.11
            echo 'eval "$(micromamba shell hook -s bash)"; micromamba activate "$RUNNER_TEMP/own"' > ~/.bash_profile
        - {shell: 'bash -el {0}', run: 'python | grep ^3.11'}
    )sh")),
               0);
}

TEST_CASE("a provided Python does not read the user's own packages") {
    if (!has_program("micromamba") || !has_program("python3")) return;
    const CondaProject project(GENERATE(Setting::host, Setting::automatic));
    project.publish("conda", "25.1");
    project.shell(R"(folder=$(python3 -m site --user-site); mkdir -p "$folder"; touch "$folder/users.py")");
    CHECK_EXIT(project.run(with_steps("- run: python3 -c 'import users'")), 0);
    const std::string check = dedent(R"sh(
        - run: |
            if python3 -c 'import users'; then exit 1; fi
            folder=$(python3 -m site --user-site); mkdir -p "$folder"; touch "$folder/jobs.py"; python3 -c 'import jobs'
            test "$(python3 -m site --user-base)/bin" -ef ~/.local/bin
    )sh");
    for (const std::string& step :
         {std::string("- {uses: actions/setup-python@v5, with: {python-version: '3.9'}}\n"),
          std::string("- uses: conda-incubator/setup-miniconda@v3\n"), std::string("- run: $CONDA/bin/conda\n"),
          setup_micromamba_step("init-shell: none")})
        CHECK_EXIT(project.run(with_steps(step + check)), 0);
    CHECK_EXIT(project.run(with_steps(check) + "    conda: {packages: [python]}\n"), 0);
}

TEST_CASE("an editable folder is refused before the checkout and installed from the workspace after it") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    publish_telling_pip(project);
    project.write("more.txt", "six\n--editable=.[test]\n");
    for (const char* line : {"-r more.txt", "-e ."}) {
        project.write("env.yml", fmt::format("{{name: a, dependencies: [pip: ['{}']]}}", line));
        const Done done = project.run(with_conda("file: env.yml", "true"));
        CHECK_EXIT(done, 1);
        CHECK_THAT(done.output, has("install it in a step after the checkout"));
    }
    const Done done =
        project.run(with_steps("- uses: actions/checkout@v4\n" + setup_micromamba_step("environment-file: env.yml")));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("] -e .") && has("/project/.ciorch-pip-"));
}

TEST_CASE("a lock file's hashes reach pip and what is left out is told") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    publish_telling_pip(project);
    project.shell(R"sh(
        cp -r "$CHANNEL/noarch" .; file=noarch/pip-25.0-0.tar.bz2
        echo package: > conda-lock.YML
        for platform in linux-64 linux-aarch64 linux-ppc64le; do cat >> conda-lock.YML << END
        - {platform: $platform, name: pip, manager: conda, url: ./$file, hash: {md5: $(md5sum $file | head -c 32)}}
        - {platform: $platform, name: six, manager: pip, url: 'https://example.invalid/six.whl', hash: {sha256: abc}}
        - {platform: $platform, name: linter, manager: conda, url: ./absent-1-0.conda, category: dev}
        END
        done
    )sh");
    const Done done = project.run(with_conda("file: conda-lock.YML", "pip"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output,
               has("six @ https://example.invalid/six.whl#sha256=abc") && has("--no-deps") && has("leaves out linter"));
}

TEST_CASE("a step can change what setup-miniconda has configured") {
    if (!has_program("micromamba") || !has_sandbox()) return;
    const CondaProject project(Setting::sandbox);
    project.publish("conda", "25.1");
    const std::string users = project.shell("cat ~/.condarc");
    CHECK_EXIT(project.run(with_steps(R"(
        - {uses: conda-incubator/setup-miniconda@v3, with: {channel-priority: strict}}
        - run: micromamba config list | grep 'channel_priority. strict'
        - run: micromamba config set channel_priority disabled
        - run: micromamba config list | grep 'channel_priority. disabled' && micromamba config list | grep file://
    )")),
               0);
    CHECK(project.shell("cat ~/.condarc") == users);
}

TEST_CASE("an environment file gives the environment its variables") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    project.write("env.yml", "{name: a, dependencies: [tool], variables: {COLOUR: green}}");
    CHECK_EXIT(
        project.run(with_steps("- uses: actions/checkout@v4\n" + setup_micromamba_step("environment-file: env.yml") +
                               "- run: grep COLOUR \"$MAMBA_ROOT_PREFIX/envs/a/conda-meta/state\"\n")),
        0);
}
