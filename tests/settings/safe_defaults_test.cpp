#include "support/with_engine.hpp"

namespace ciorch::test {
namespace {

/// Runs a script where the kernel makes no further namespace.
std::string without_namespaces(const Project& project, const std::string& script) {
    project.write("w.yml", with_steps(fmt::format("- run: touch '{}/changed'", project.out().string())));
    project.write("start", "for kind in mnt user; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done\n" + script);
    return project.shell("unshare -Ur bash -e start 2>&1");
}

std::string with_container(const std::string& keys) {
    return with_jobs("job: {runs-on: linux, steps: [{run: 'true'}], container: {image: ciorch-test/busybox, " + keys +
                     "}}");
}

}  // namespace

TEST_CASE("where no sandbox can be made, steps run only with --isolation host") {
    if (!has_sandbox()) return;
    const Project project;
    for (const char* flags : {"", "--isolation auto", "--isolation sandbox"}) {
        CHECK_THAT(
            without_namespaces(project, fmt::format(R"(echo y | "$CIORCH" run w.yml {} || echo "exit $?")", flags)),
            has("no sandbox can be made") && has("--isolation host") && has("exit 2"));
    }
    CHECK_FALSE(os::exists(project.out() / "changed"));
    CHECK_THAT(without_namespaces(project, R"("$CIORCH" doctor | grep ^sandbox)"),
               has(" no ") && has("user namespaces"));
    without_namespaces(project, R"("$CIORCH" run w.yml --isolation host)");
    CHECK(os::exists(project.out() / "changed"));
}

TEST_CASE("where no sandbox can be made, a user at a terminal is asked") {
    if (!has_sandbox() || !has_program("script")) return;
    const Project project;
    const auto answer = [&](const char* text) {
        return without_namespaces(
            project, fmt::format(R"(echo {} | script -qec '"$CIORCH" run w.yml' /dev/null || echo "exit $?")", text));
    };
    CHECK_THAT(answer(""), has("[y/N]") && has("exit 2"));
    CHECK_FALSE(os::exists(project.out() / "changed"));
    CHECK_THAT(answer("y"), !has("exit 2"));
    CHECK(os::exists(project.out() / "changed"));
    CHECK(project.ciorch({"show", "last", "--json"}).json()["jobs"].items().at(0)["isolation"].string() == "host");
}

TEST_CASE("the record says which isolation a job had") {
    if (!has_sandbox()) return;
    const Project project;
    const std::string workflow = with_steps("- run: 'true'");
    CHECK(project.run(workflow).cell("job")["isolation"].string() == "sandbox");
    CHECK(project.run(workflow, {"--isolation", "host"}).cell("job")["isolation"].string() == "host");
}

TEST_CASE("containers get privileges and the machine's files only when its owner grants them") {
    const auto [keys, grant] = GENERATE(table<std::string, std::string>({
        {"options: --privileged", "privileged"},
        {"options: --shm-size 1g --cap-add=SYS_ADMIN", "privileged"},
        {"options: --network host", "privileged"},
        {"options: -e HOME", "privileged"},
        {"options: --health-log-destination /srv", "privileged"},
        {"options: --volume-driver other", "privileged"},
        {"volumes: ['/etc:/host']", "host-mounts"},
        {"volumes: ['..:/host']", "host-mounts"},
        {"volumes: ['data:/data:O,upperdir=/srv,workdir=/opt']", "host-mounts"},
        {"options: -v/etc:/host", "host-mounts"},
        {"options: -v --rm", "host-mounts"},
        {"options: '--mount type=bind,src=/,dst=/host'", "host-mounts"},
    }));
    const Project project;
    const auto reason = [&, keys = keys](const Strings& flags) {
        return std::string(project.run(with_container(keys), flags).cell("job")["reason"].string());
    };
    CHECK_THAT(reason({}), has("this machine does not") && has("--allow-" + grant));
    CHECK_THAT(reason({"--allow-" + grant}), !has("this machine does not"));
    project.write(project.home() / ".config/ciorch/config.yml", "allow-" + grant + ": true");
    CHECK_THAT(reason({}), !has("this machine does not"));
    CHECK_THAT(reason({"--no-" + grant}), has("this machine does not"));
}

TEST_CASE("a container's named volume is none of the engine's other volumes") {
    if (!has_engine()) return;
    const WithEngine project;
    project.shell(R"(docker run --rm -v owners:/v ciorch-test/busybox touch /v/private)");
    const std::string workflow = with_jobs(
        "job: {runs-on: linux, steps: [{run: 'test -e /v/private'}], container: {image: ciorch-test/busybox, "
        "volumes: ['owners:/v']}}");
    CHECK_THAT(project.run(workflow).steps(), has("failure"));
    CHECK_EXIT(project.run(workflow, {"--allow-host-mounts"}), 0);
    project.shell("docker volume rm owners");
}

TEST_CASE("a named volume is shared by the containers of one job, and goes with it") {
    if (!has_engine()) return;
    const WithEngine project;
    const Done done = project.run(with_jobs(R"sh(
        job:
          runs-on: linux
          strategy: {matrix: {n: [1, 2]}, max-parallel: 1}
          container: {image: ciorch-test/busybox, volumes: ['data:/v']}
          services:
            writer:
              image: ciorch-test/busybox
              volumes: ['data:/v']
              command: sh -c 'echo ${{ matrix.n }} >> /v/file; sleep 100'
              options: --health-cmd 'test -s /v/file' --health-interval 100ms
          steps: [run: 'test "$(cat /v/file)" = ${{ matrix.n }}']
    )sh"));
    CHECK_EXIT(done, 0);
    CHECK(project.remains().empty());
}

}  // namespace ciorch::test
