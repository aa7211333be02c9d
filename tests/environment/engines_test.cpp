// What engines say only on other machines than the tests' comes from a script in front of the real one.

#include "support/with_engine.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// `script` runs first, with the engine's arguments.
void put_before_docker(Project& project, const std::string& script) {
    project.env()["DOCKER_HOST"] = os::environment_variable("DOCKER_HOST");
    const Path program = project.env()["CIORCH_ENGINE"] = project.home() / "engine";
    os::write_file(program, "#!/bin/sh\n" + script + "\nexec docker \"$@\"\n");
    project.shell(R"(chmod +x "$CIORCH_ENGINE")");
}

std::string job_in_busybox() {
    return with_jobs("job: {runs-on: linux, container: ciorch-test/busybox, steps: [run: 'true']}");
}

}  // namespace

TEST_CASE("a job waits while Docker has no network left") {
    if (!has_engine()) return;
    Project project;
    put_before_docker(project, R"(
        if [ "$1 $2" = 'network create' ] && mkdir "$OUT/asked"; then
            echo 'Error response from daemon: all predefined address pools have been fully subnetted' >&2; exit 1
        fi)");
    const Done done = project.run(job_in_busybox());
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("Waiting for Docker to have a network free"));
}

TEST_CASE("a pull is repeated only when the registry has trouble") {
    if (!has_engine()) return;
    const bool is_passing = GENERATE(false, true);
    Project project;
    put_before_docker(project, fmt::format(R"(
        if [ "$1 $2" = 'image inspect' ] && mkdir "$OUT/looked"; then exit 1; fi
        if [ "$1" = pull ]; then mkdir "$OUT/pulled" || exit 0; echo '{}' >&2; exit 1; fi)",
                                           is_passing ? "net/http: TLS handshake timeout" : "manifest unknown"));
    const Done done = project.run(job_in_busybox());
    CHECK(done.conclusions() == (is_passing ? "job:success" : "job:failure"));
}

TEST_CASE("a limit that the engine drops is a warning") {
    if (!has_engine()) return;
    Project project;
    put_before_docker(project, R"([ "$1" != create ] || echo 'WARNING: No memory cgroup. Limitation discarded.' >&2)");
    const Done done = project.run(job_in_busybox());
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.cell("job")["annotations"].items().at(0)["message"].string(), has("Limitation discarded"));
}

TEST_CASE("a docker that stands for Podman is taken for that, and an old Podman is refused") {
    Project project;
    project.shell(R"(
        mkdir ~/bin; cd ~/bin
        printf '#!/bin/sh\necho "Version:      3.4.4"\n' > podman
        printf '#!/bin/sh\nexec podman "$@"\n' > docker
        chmod +x podman docker
    )");
    if (GENERATE(false, true)) project.shell("ln -sf podman ~/bin/docker");
    project.env()["PATH"] = (project.home() / "bin").native() + ":" + project.env()["PATH"];
    project.env().erase("CIORCH_ENGINE");
    CHECK_THAT(project.run(job_in_busybox()).cell("job")["reason"].string(), has("Podman 4 or later, not 3.4.4"));
}

TEST_CASE("Podman gets a job's GPUs through CDI, and fails the job where it knows none") {
    if (!has_engine() || !has_program("podman")) return;
    Project project(Setting::host);
    project.env()["PODMAN"] = engines() / "podman";
    project.write("cdi.json", R"({"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": [
        {"name": "GPU-a", "containerEdits": {"deviceNodes": [{"path": "/dev/nvidia0", "hostPath": "/dev/null"}]}},
        {"name": "GPU-b", "containerEdits": {"deviceNodes": [{"path": "/dev/nvidia1", "hostPath": "/dev/zero"}]}}]})");
    project.write("w.yml", with_jobs(R"(
        job:
          runs-on: linux
          resources: {gpus: 1}
          container: {image: ciorch-test/busybox, options: --gpus all}
          steps: [run: 'echo has /dev/nvidia* as $CUDA_VISIBLE_DEVICES']
    )"));
    // Podman 4 reads CDI files from two fixed folders, so the test has an /etc of its own.
    project.write("start", R"(
        mkdir "$OUT/etc" "$OUT/etc/cdi"; cp cdi.json "$OUT/etc/cdi"
        mount -t overlay overlay -o "lowerdir=$OUT/etc:/etc" /etc
        for id in GPU-b GPU-unknown; do "$CIORCH" run w.yml --engine "$PODMAN" --gpu-ids $id 2>&1 || true; done
    )");
    CHECK_THAT(project.shell("unshare -m bash -e start"), has("has /dev/nvidia1 as GPU-b") && has("Run 1: success") &&
                                                              has("unresolvable CDI devices") && has("Run 2: failure"));
}

TEST_CASE("a docker that talks to Podman's socket does not run a job without its GPU") {
    if (!has_engine() || !has_program("podman")) return;
    Project project(Setting::host);
    const Path socket = project.state().parent_path() / "podman.sock";
    project.env()["DOCKER_HOST"] = "unix://" + socket.native();
    const Running service = project.start_program(
        {engines() / "podman", "system", "service", "--time", "60", project.env()["DOCKER_HOST"]});
    eventually([&] { return os::exists(socket); });
    const Done done = project.run(
        with_jobs("job: {runs-on: linux, resources: {gpus: 1}, container: ciorch-test/busybox, steps: [run: 'true']}"),
        {"--engine", "docker", "--gpu-ids", "0"});
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(), has("talks to Podman"));
}
