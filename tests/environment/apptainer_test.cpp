#include "ciorch/os/platform.hpp"

#include "support/environment_contract.hpp"
#include "support/with_engine.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

const Path apptainer_prefix = Path(CIORCH_SOURCE_DIR) / ".cache/apptainer";

bool has_apptainer() {
    return has_engine() && has_back_end(os::exists(apptainer_prefix / "bin/apptainer"), "Apptainer");
}

/// Has `image()`, which is made of the tests' image with bash and git.
class ApptainerProject : public Project {
public:
    explicit ApptainerProject(Setting setting = Setting::automatic) : Project(setting) {
        env()["PATH"] += ":" + (apptainer_prefix / "bin").native();
        env()["CIORCH_ENGINE"] = "apptainer";
        env()["APPTAINER_UNSQUASH"] = "1";  // /dev/fuse may be closed
        write("file", "committed");
        commit();
        shell(fmt::format(
            R"(mkdir "$HOME/root"; tar -C "$HOME/root" -xf {}/glibc.tar; apptainer -q build {} "$HOME/root")",
            engines().native(), shell_quoted(image().native())));
    }

    Path image() const { return state().parent_path() / "image.sif"; }
    Done run_jobs(const std::string& jobs, Strings arguments = {}) const {
        append(arguments, {"--allow-read", image()});
        return run(with_jobs(replace_all(jobs, "IMAGE", image().native())), arguments);
    }
};

}  // namespace

TEST_CASE("jobs under Apptainer keep the contract of environments") {
    if (!has_apptainer()) return;
    const ApptainerProject project(Setting::users_sandbox);
    check_contract(project.run_jobs(contract_jobs("runs-on: linux, container: IMAGE")), "container");
    CHECK(os::list_folder(project.state() / "work").empty());
    CHECK(trim(project.ciorch({"shell", "last", "failing", "--", "cat", "trace"}).output) == "left");
}

TEST_CASE("under Apptainer a job is root of its own copy of the image, and sees nothing else of the machine") {
    if (!has_apptainer()) return;
    ApptainerProject project(Setting::users_sandbox);
    project.env()["APPTAINER_BIND"] = project.out();
    project.env()["APPTAINERENV_LEAK"] = "yes";
    const Done done = project.run_jobs(replace_all(dedent(R"sh(
        job:
          runs-on: linux
          strategy: {matrix: {cell: [1, 2]}, max-parallel: 1}
          resources: {gpus: 1, cpus: 1}
          container: {image: IMAGE, env: {A: key}, options: -e B=option --shm-size 1g --ipc=host}
          steps:
            - run: |
                test ! -e /www/changed && echo x > /www/changed
                test ! -e 'OUT' && test ! -e /etc/debian_version
                echo "has $(id -u) $(nproc) $A $B $CUDA_VISIBLE_DEVICES leak=$LEAK."
                test "$(stat -c %a .)" != 777
            - {run: 'echo "its first is $CUDA_VISIBLE_DEVICES."', env: {CUDA_VISIBLE_DEVICES: 0}}
    )sh"),
                                                   "'OUT'", shell_quoted(project.out().native())),
                                       {"--gpu-ids", "7"});
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("has 0 1 key option 7 leak=.") && has("its first is 7."));
}

TEST_CASE("jobs under Apptainer take turns, since they share the machine's ports") {
    if (!has_apptainer()) return;
    const ApptainerProject project(Setting::users_sandbox);
    const Done done = project.run_jobs(R"(
        job:
          runs-on: linux
          strategy: {matrix: {cell: [1, 2]}}
          container: IMAGE
          steps: [run: echo span $(cut -d ' ' -f 1 /proc/uptime; sleep 1; cut -d ' ' -f 1 /proc/uptime)]
    )");
    CHECK_EXIT(done, 0);
    std::vector<double> times;
    for (const std::string& line : nonblank_lines(done.output)) {
        if (line.contains("] span "))
            times.insert(times.end(), {std::stod(split(line, ' ').end()[-2]), std::stod(split(line, ' ').back())});
    }
    CHECK((times.size() == 4 && std::ranges::is_sorted(times)));
}

TEST_CASE("Apptainer pulls with a job's credentials") {
    if (!has_apptainer()) return;
    ApptainerProject project;
    project.env()["APPTAINER_NOHTTPS"] = "1";
    project.env()["DOCKER_HOST"] = os::environment_variable("DOCKER_HOST");
    project.shell(fmt::format(R"(
        echo open-sesame | docker login -u ci --password-stdin 127.0.0.1:5000
        docker tag ciorch-test/busybox 127.0.0.1:5000/apptainer/private; docker push -q 127.0.0.1:5000/apptainer/private
        docker rmi 127.0.0.1:5000/apptainer/private; rm -r "$HOME/.docker"
        printf '#!/bin/sh\nexec {}/in-network unshare -Ur apptainer "$@"\n' > "$HOME/my-apptainer"; chmod +x "$HOME/my-apptainer"
    )",
                              engines().native()));
    project.env()["CIORCH_ENGINE"] = project.home() / "my-apptainer";
    const auto run = [&](const char* password) {
        return project.run_jobs(
            fmt::format("job: {{runs-on: linux, steps: [run: cat /www/index.html], container: {{image: "
                        "'127.0.0.1:5000/apptainer/private', credentials: {{username: ci, password: {}}}}}}}",
                        password));
    };
    CHECK_THAT(run("open-sesame").output, has("hello"));
    CHECK_EXIT(run("wrong"), 1);
}

TEST_CASE("what Apptainer cannot do is refused") {
    Project project;
    project.shell(R"(printf '#!/bin/sh\n' > "$HOME/apptainer"; chmod +x "$HOME/apptainer")");
    project.env()["CIORCH_ENGINE"] = project.home() / "apptainer";
    const auto [keys, reason] = GENERATE(table<std::string, std::string>({
        {"services: {db: {image: x}}", "need Docker or Podman"},
        {"container: x, services: {db: {image: x}}", "need Docker or Podman"},
        {"container: {image: x, ports: [80]}", "'container.ports' needs Docker"},
        {"container: {image: x, options: --hostname a}", "nothing for the container's option '--hostname a'"},
        {"container: /etc/image.sif", "grant it with --allow-read"},
    }));
    const Done done = project.run(with_jobs("job: {runs-on: linux, steps: [run: 'true'], " + keys + "}"));
    CHECK_THAT(done.cell("job")["reason"].string(), has(reason));
}
