#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

#define ANY_SANDBOX GENERATE(Setting::sandbox, Setting::users_sandbox)

namespace {

/// `mounts` is a script for a mount namespace of ciorch's own, which only root can give it.
std::string run_after_mounting(const Project& project, const std::string& mounts, const std::string& steps,
                               bool as_nobody) {
    project.write("w.yml", with_steps(steps));
    project.write("start", fmt::format(R"(
        {}
        cp "$CIORCH" ciorch
        [ {} = false ] || {{ chown -R 65534:65534 .. "${{CIORCH_HOME%/*}}"; as="setpriv --reuid=65534 --regid=65534 --clear-groups"; }}
        $as ./ciorch run w.yml
        find ~ -name 'new*' | wc -l
    )",
                                       mounts, as_nobody));
    return project.shell("unshare -m bash -e start 2>&1");
}

}  // namespace

TEST_CASE("a sandboxed job reads the machine and changes only its own view") {
    if (!has_sandbox()) return;
    const Project project(ANY_SANDBOX);
    project.shell("mkdir ~/data; echo old > ~/data/file; echo old > ~/gone");
    const Done done = project.run(with_jobs(R"(
        job:
          runs-on: linux
          strategy: {matrix: {n: [1, 2]}, max-parallel: 1}
          steps:
            - run: |
                grep old ~/data/file; test ! -e /tmp/mine; test ! -e /dev/shm/mine; test ! -e "$RUNNER_TOOL_CACHE/mine"
                echo new > ~/data/file; rm ~/gone
                touch /tmp/mine /dev/shm/mine "$RUNNER_TOOL_CACHE/mine"
                touch /etc/ciorch-test-mark || true
            - run: grep new ~/data/file && test -e /tmp/mine && echo ${{ matrix.n }} >> "$OUT/granted"
    )"));
    CHECK_EXIT(done, 0);
    CHECK(project.shell("cat ~/data/file ~/gone") == "old\nold");
    CHECK(project.read("granted") == "1\n2");
    CHECK_FALSE(os::exists("/etc/ciorch-test-mark"));
    CHECK(os::list_names(project.state() / "work").empty());
}

TEST_CASE("a sandbox hides credentials and state unless they are granted") {
    if (!has_sandbox()) return;
    Project project(ANY_SANDBOX);
    project.env()["KUBECONFIG"] = project.home() / "cluster.yml";
    project.env()["CALLERS"] = "hidden-variable";
    project.shell(R"(
        mkdir -p ~/.aws ~/.kube ~/.docker ~/.config/gcloud ~/keys ~/own; ln -s keys ~/.ssh
        for file in .aws/a .kube/a .docker/a .config/gcloud/a keys/a own/a .netrc cluster.yml; do echo hidden-file > ~/$file; done
        echo A=hidden-file > ~/secrets.env
    )");
    const std::string workflow = with_steps(R"(
        - run: |
            for folder in ~/.aws ~/keys /run; do umount -l "$folder" || unshare -Urm umount -l "$folder" || true; done 2> /dev/null
            grep -rl hidden-fil[e] ~ > "$OUT/files" || true
            cat /proc/*/environ /proc/*/cmdline 2> /dev/null | grep -c 'hidden-variabl[e]\|hidden-argumen[t]' > "$OUT/processes" || true
            find "${RUNNER_TOOL_CACHE%/*}" /run -name 'ciorch.db' -o -name runs -o -name '*.sock' > "$OUT/state"
            echo known > ~/.ssh/known_hosts
    )");
    Strings options{"--secret-file", project.home() / "secrets.env", "--secret", "B=hidden-argument",
                    "--hide",        project.home() / "own"};
    CHECK_EXIT(project.run(workflow, options), 0);
    CHECK(project.read("files") + project.read("state") + project.read("processes") == "0");
    append(options, {"--allow-read", project.home() / ".kube"});
    CHECK_EXIT(project.run(workflow, options), 0);
    CHECK(project.read("files") == project.home() / ".kube/a");
}

TEST_CASE("a sandbox hides the folders and processes of other jobs") {
    if (!has_sandbox()) return;
    const Project project(ANY_SANDBOX);
    const Done done = project.run(with_jobs(R"sh(
        first:
          runs-on: linux
          steps:
            - run: sleep 4321 > /dev/null 2>&1 &
            - run: touch mine; pwd > "$OUT/where"; until [ -e "$OUT/seen" ]; do sleep 0.01; done; pgrep -f 'sleep 432[1]'
        second:
          runs-on: linux
          steps:
            - run: |
                until [ -s "$OUT/where" ]; do sleep 0.01; done
                test "$PWD" = "$(cat "$OUT/where")" && test ! -e mine && test -z "$(pgrep -f 'sleep 432[1]')"
            - {if: always(), run: 'touch "$OUT/seen"'}
    )sh"));
    CHECK_EXIT(done, 0);
}

TEST_CASE("a home with mounts inside it is copy-on-write all the same") {
    if (!has_sandbox() || !has_back_end(is_root(), "root")) return;
    const std::string log = run_after_mounting(Project(Setting::sandbox), R"(
        mkdir -p ~/'a b/disk' ~/plain; mount -t tmpfs none ~/'a b/disk'
        echo old | tee ~/'a b/disk/file' ~/'a b/file' ~/plain/file ~/file; ln -s file ~/link
    )",
                                               R"(
        - run: |
            for folder in ~ ~/'a b' ~/'a b/disk' ~/plain; do grep -q old "$folder/file"; echo changed > "$folder/file"; touch "$folder/new"; done
            grep changed ~/link
    )",
                                               GENERATE(false, true));
    CHECK_THAT(log, has("[job] changed") && has("[job] success"));
    CHECK(log.ends_with("\n0"));
}

TEST_CASE("a sandbox works where ciorch's folder cannot hold an overlay's changes") {
    if (!has_sandbox() || !has_back_end(is_root(), "root")) return;
    const std::string log = run_after_mounting(Project(Setting::sandbox), R"(
        mkdir lower upper work "$CIORCH_HOME"; mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work "$CIORCH_HOME"
    )",
                                               "- run: touch ~/new", GENERATE(false, true));
    CHECK_THAT(log, has("[job] success"));
    CHECK(log.ends_with("\n0"));
}

TEST_CASE("under root a job may change the system's files and users but not the kernel") {
    if (!has_sandbox() || !has_back_end(is_root(), "root")) return;
    const Done done = Project(Setting::sandbox).run(with_steps(R"sh(
        - run: |
            mkdir -p package/DEBIAN package/usr/bin
            printf 'Package: ciorch-test\nVersion: 1\nArchitecture: all\nMaintainer: test\nDescription: test\n' > package/DEBIAN/control
            cp /bin/true package/usr/bin/ciorch-test-tool
            if command -v apt-get; then
              dpkg-deb --build package && sudo apt-get install --yes ./package.deb && ciorch-test-tool
            fi
            sudo useradd --uid 4321 ciorch-test && touch /opt/file && chown ciorch-test /opt/file
            test "$(sudo -u ciorch-test id -u)" = 4321
            setpriv --reuid=4321 test -O /opt/file
            test -z "$(find /dev -type b)"
            for file in /proc/sys/vm/swappiness /sys/kernel/mm/transparent_hugepage/enabled; do test ! -w $file; done
        - run: sudo swapoff /absent
    )sh"));
    INFO(done.all());
    CHECK(done.steps() == "success failure");
    CHECK_THAT(done.cell("job")["reason"].string(), has("--skip-step") && has("--isolation host"));
    CHECK_THAT(done.output, has("Not superuser"));
    CHECK_FALSE(os::exists("/usr/bin/ciorch-test-tool"));
    CHECK_FALSE(os::read_file("/etc/passwd").value().contains("ciorch-test"));
}

TEST_CASE("sudo in an ordinary user's sandbox fails with the ways out") {
    if (!has_sandbox()) return;
    const Done done = Project(Setting::users_sandbox).run(with_steps("- run: sudo true"));
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(),
               has("--skip-step") && has("'container'") && has("--isolation host"));
}

TEST_CASE("a sandbox has a folder for locks and says why a hidden path cannot be removed") {
    if (!has_sandbox()) return;
    const Project project(ANY_SANDBOX);
    project.shell("mkdir ~/.ssh; echo secret > ~/.netrc");
    const Done done = project.run(with_steps("- run: flock /run/lock/ciorch-test rm ~/.netrc\n- run: rm -r ~/.ssh"));
    CHECK(done.steps() == "success failure");
    CHECK_THAT(done.cell("job")["reason"].string(), has("not removed or replaced"));
    CHECK_FALSE(os::exists("/run/lock/ciorch-test"));
}

TEST_CASE("a step that misses the engine is told how to grant the one in DOCKER_HOST") {
    if (!has_sandbox() || !has_program("docker")) return;
    Project project(Setting::sandbox);
    const std::string host = project.env()["DOCKER_HOST"];
    const std::string step = "- run: docker --host " + host + " ps";
    CHECK_THAT(project.run(with_steps(step)).cell("job")["reason"].string(),
               has(fmt::format("--allow-write {} --env DOCKER_HOST={}", replace_all(host, "unix://", ""), host)));
}

TEST_CASE("cells that share a checkout each have an ordinary one") {
    if (!has_sandbox()) return;
    const Project project(ANY_SANDBOX);
    project.write("folder/file", "old");
    // Only a large one is shown as a view.
    project.shell(fmt::format("mkdir many; cd many; seq {} | xargs touch", GENERATE(1, 2000)));
    project.commit();
    const Done done = project.run(with_jobs(R"sh(
        job:
          runs-on: linux
          strategy: {matrix: {n: [1, 2, 3], path: [., inner]}}
          steps:
            - {uses: actions/checkout@v4, with: {path: '${{ matrix.path }}'}}
            - {uses: actions/checkout@v4, with: {path: .git/second}, if: matrix.n == 3}
            - working-directory: ${{ matrix.path }}
              run: |
                test -z "$(git status --porcelain)"; grep old folder/file; echo new > folder/file
                git mv folder moved; git commit -qam moved; ln moved/file "$RUNNER_TEMP/link"
                cd /; rm -rf "$GITHUB_WORKSPACE"
    )sh"));
    CHECK_EXIT(done, 0);
    CHECK(os::list_names(project.state() / "work").empty());
}

TEST_CASE("a file is renamed between the workspace, the temporary folders and home") {
    if (!has_sandbox() || !has_program("perl")) return;
    const Project project(ANY_SANDBOX);
    project.write("file", "text");
    project.commit();
    CHECK_EXIT(project.run(with_steps(R"(
        - uses: actions/checkout@v4
        - run: |
            mkdir folder; mv file folder; git config --global user.name changed
            for place in "$RUNNER_TEMP" /tmp ~; do
              perl -e 'rename("folder", "$ARGV[0]/f") && rename("$ARGV[0]/f", "folder") or die "$ARGV[0]: $!"' "$place"
            done
    )")),
               0);
    CHECK(project.shell("git config --global user.name") == "test");
}

TEST_CASE("a grant holds for a folder that is the repository's remote") {
    if (!has_sandbox()) return;
    const Project project(ANY_SANDBOX);
    project.commit();
    project.shell(R"(git clone -q --bare . ~/remote.git; git remote add origin ~/remote.git)");
    const Path remote = project.home() / "remote.git";
    const std::string workflow =
        with_steps(fmt::format("- uses: actions/checkout@v4\n- run: touch '{}/new'", remote.native()));
    CHECK_EXIT(project.run(workflow), 1);
    CHECK_EXIT(project.run(workflow, {"--allow-write", remote}), 0);
    CHECK(os::exists(remote / "new"));
}

TEST_CASE("a job that may call an engine has its workspace at the machine's path") {
    if (!has_sandbox() || !has_program("python3")) return;
    const Project project(Setting::sandbox);
    const Path socket = project.state().parent_path() / "socket";
    project.shell(fmt::format(R"(python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])' {})",
                              socket.native()));
    CHECK_EXIT(project.run(with_steps(R"(- run: pwd > "$OUT/where")"), {"--allow-write", socket}), 0);
    CHECK(os::is_within(project.read("where"), project.state()));
}
