#include "ciorch/os/linux/memory_group.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/topology.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

void give_fake_gpus(Project& project) {
    project.env()["LD_LIBRARY_PATH"] = CIORCH_FAKE_NVML;
}

std::string finding(const Project& project, std::string_view name, const Strings& options = {}) {
    Strings arguments{"doctor", "--json"};
    append(arguments, options);
    const expr::Value findings = project.ciorch(arguments).json();
    for (const expr::Value& each : findings.items()) {
        if (each["name"].string() == name) return each["detail"].string();
    }
    return {};
}

std::string asking_for(std::string_view resources, std::string_view script) {
    return with_jobs(fmt::format("job:\n  runs-on: linux\n  resources: {{{}}}\n  steps:\n    - run: |\n        {}",
                                 resources, script));
}

constexpr std::string_view holds_on = R"(echo up > "$OUT/up"; until [ -e "$OUT/go" ]; do sleep 0.01; done)";

bool can_limit_memory() {
    try {
        const os::MemoryGroup trial(1U << 30U);
        return true;
    } catch (const Error&) {
        return has_back_end(false, "a cgroup with the memory controller");
    }
}

}  // namespace

TEST_CASE("GPUs and MIG instances are discovered through NVML") {
    Project project;
    give_fake_gpus(project);
    CHECK(finding(project, "gpus") ==
          "GPU-aaaa-1 (Small, 22.5 GiB)\nGPU-bbbb-2 (Large, 79.6 GiB)\nMIG-dddd-4 (Split MIG 2g.10gb, 9.6 GiB)\n"
          "MIG-eeee-5 (Split MIG 2g.10gb, 9.6 GiB)");
    CHECK(finding(project, "gpus", {"--gpu-ids", "1,other"}) == "GPU-bbbb-2 (Large, 79.6 GiB)\nother");
    CHECK_EXIT(project.ciorch({"doctor", "--gpu-ids", "1,GPU-bbbb"}), 2);
    project.env()["CUDA_VISIBLE_DEVICES"] = "MIG-eeee, 0";
    CHECK(finding(project, "gpus") == "GPU-aaaa-1 (Small, 22.5 GiB)\nMIG-eeee-5 (Split MIG 2g.10gb, 9.6 GiB)");
    CHECK(finding(project, "gpus", {"--gpu-ids", "0,1"}) == "GPU-aaaa-1 (Small, 22.5 GiB)");
    project.env()["CUDA_VISIBLE_DEVICES"] = "0,-1,1";
    CHECK(finding(project, "gpus") == "GPU-aaaa-1 (Small, 22.5 GiB)");
    project.env()["FAKE_NVML_IS_BROKEN"] = "1";
    CHECK_THAT(finding(project, "gpus"), has("does not start (Driver Not Loaded)") && has("--gpu-ids"));
}

TEST_CASE("a GPU that is lost is given to no job") {
    Project project;
    give_fake_gpus(project);
    project.env()["FAKE_NVML_LOSES"] = GENERATE("handle", "uuid", "memory");
    for (const char* ids : {"0,1", "GPU-aaaa,GPU-bbbb"})
        CHECK(finding(project, "gpus", {"--gpu-ids", ids}) == "GPU-aaaa-1 (Small, 22.5 GiB)\nnot 1: GPU is lost");
    CHECK_THAT(project.run(asking_for("gpus: 4", "true")).cell("job")["reason"].string(), has("this machine has 1"));
}

TEST_CASE("a job gets the smallest GPUs that will do and no others") {
    Project project;
    give_fake_gpus(project);
    const auto [resources, devices] =
        GENERATE(table<std::string, std::string>({{"gpus: 0", ""},
                                                  {"gpus: 1", "MIG-dddd-4"},
                                                  {"gpus: 2", "GPU-aaaa-1,GPU-bbbb-2"},
                                                  {"gpu-memory: 24G", "GPU-aaaa-1"},
                                                  {"gpus: 1, gpu-memory: 80G", "GPU-bbbb-2"},
                                                  {"gpus: 2, gpu-memory: 16G", "GPU-aaaa-1,GPU-bbbb-2"}}));
    CHECK_EXIT(project.run(asking_for(resources, R"(echo "[${CUDA_VISIBLE_DEVICES-unset}]" > "$OUT/seen")")), 0);
    CHECK(project.read("seen") == "[" + devices + "]");
}

TEST_CASE("a job for two GPUs waits for whole cards while MIG instances are free") {
    Project project;
    give_fake_gpus(project);
    const Done done = project.run(with_jobs(R"(
        job:
          runs-on: linux
          strategy: {matrix: {n: [1, 2]}}
          resources: {gpus: 2}
          steps: [run: 'echo $CUDA_VISIBLE_DEVICES >> "$OUT/seen"']
    )"),
                                  {"--parallel", "2"});
    CHECK_EXIT(done, 0);
    CHECK(project.read("seen") == "GPU-aaaa-1,GPU-bbbb-2\nGPU-aaaa-1,GPU-bbbb-2");
    CHECK_EXIT(project.run(asking_for("gpus: 2", "true"), {"--gpu-ids", "0,2"}), 3);
    CHECK_EXIT(Project().run(asking_for("gpus: 2", "true"), {"--gpu-ids", "0:0,0:1"}), 3);
}

TEST_CASE("a sandbox has the device files of its own GPUs only") {
    if (!has_sandbox() || !has_back_end(is_root(), "root")) return;
    Project project(Setting::sandbox);
    give_fake_gpus(project);
    project.write("large.yml", asking_for("gpu-memory: 80G", "echo has /dev/nvidia*"));
    project.write("none.yml", asking_for("gpus: 0", "echo has /dev/nvidia*"));
    project.write("start", R"(
        mkdir dev; mount -t tmpfs none dev; cp -a /dev/{null,zero,full,random,urandom,tty} dev
        for name in nvidia0 nvidia1 nvidia2 nvidiactl nvidia-uvm; do cp -a /dev/null dev/$name; done
        mount --move dev /dev
        for file in large none; do "$CIORCH" run $file.yml | grep '] has'; done
    )");
    CHECK(project.shell("unshare -m bash -e start") ==
          "[job] has /dev/nvidia-uvm /dev/nvidia0 /dev/nvidiactl\n[job] has /dev/nvidia*");
}

TEST_CASE("a request that can never be met says so at once") {
    Project project;
    give_fake_gpus(project);
    const auto [resources, reason] = GENERATE(
        table<std::string, std::string>({{"gpus: 3", "3 GPUs, and this machine has 2 (MIG instances do not count"},
                                         {"gpus: 2, gpu-memory: 40G", "has 1"},
                                         {"cpus: 100000", "100000 CPUs"},
                                         {"memory: 900T", "of memory"}}));
    const Done done = project.run(asking_for(resources, "true"));
    CHECK_EXIT(done, 3);
    CHECK_THAT(done.cell("job")["reason"].string(), has(reason));
}

TEST_CASE("several ciorch processes never give one GPU out twice") {
    const Project project(GENERATE(Setting::host, Setting::automatic));
    project.write("w.yml", with_jobs(R"(
        job:
          runs-on: linux
          strategy: {matrix: {gpus: [1, 3, 2], n: [1, 2]}}
          resources: {gpus: '${{ matrix.gpus }}'}
          steps:
            - run: |
                for id in ${CUDA_VISIBLE_DEVICES//,/ }; do exec {fd}> "$OUT/$id"; flock -n $fd; echo $id >> "$OUT/given"; done
                setsid sleep 100 > /dev/null 2>&1 &
                sleep 0.03
    )"));
    project.shell(R"(
        for n in 1 2 3; do
          CIORCH_HOME=$CIORCH_HOME-$n "$CIORCH" run w.yml --gpu-ids a,b,c --parallel 3 --env OUT --allow-write "$OUT" & runs+=($!)
        done
        for run in "${runs[@]}"; do wait $run; done
    )");
    CHECK(nonblank_lines(project.read("given")).size() == 36);
}

TEST_CASE("a job waits for what another process holds and can be cancelled meanwhile") {
    const auto [held, wanted] =
        GENERATE(table<std::string, std::string>({{"gpus: 1", "gpus: 1"},
                                                  {"exclusive: true", "gpus: 0"},
                                                  {"gpus: 0", "exclusive: true"},
                                                  {"cpus: " + std::to_string(os::cpu_count()), "cpus: 1"}}));
    const Project project;
    const Strings gpus{"--gpu-ids", "0"};
    Running holder = project.start(asking_for(held, holds_on), gpus);
    project.await("up");
    const std::string workflow = asking_for(wanted, R"(test -e "$OUT/go")");
    Running impatient = project.start(workflow, gpus);
    Running patient = project.start(workflow, gpus);
    eventually([&] { return impatient.output().contains("Waiting for") && patient.output().contains("Waiting for"); });
    impatient.signal(os::Signal::interrupt);
    CHECK(impatient.wait().code == 130);
    os::write_file(project.out() / "go", "");
    CHECK(patient.wait().ok());
    CHECK(holder.wait().ok());
}

TEST_CASE("a job takes a free GPU in place of one that another process holds") {
    const Project project;
    Running holder = project.start(asking_for("gpus: 1", holds_on), {"--gpu-ids", "0,1"});
    project.await("up");
    CHECK_EXIT(project.run(asking_for("gpus: 1", R"(echo $CUDA_VISIBLE_DEVICES > "$OUT/go")"), {"--gpu-ids", "0,1"}),
               0);
    CHECK(project.read("go") == "1");
    CHECK(holder.wait().ok());
}

TEST_CASE("a workflow's own CUDA_VISIBLE_DEVICES counts among the job's GPUs") {
    const Project project;
    const auto [wanted, seen, is_warned] = GENERATE(table<std::string, std::string, bool>(
        {{"0", "4", false}, {"1,0", "6,4", false}, {"6", "6", false}, {"-1", "-1", false}, {"0,7", "4", true}}));
    const Done done = project.run(fmt::format("env: {{CUDA_VISIBLE_DEVICES: '{}'}}\n", wanted) +
                                      asking_for("gpus: 2", R"(echo "$CUDA_VISIBLE_DEVICES" > "$OUT/seen")"),
                                  {"--gpu-ids", "4,6,7"});
    CHECK(project.read("seen") == seen);
    CHECK(done.output.contains("not among the job's 2 GPUs") == is_warned);
}

TEST_CASE("a script that chooses a declared GPU itself gets a warning") {
    const Project project;
    const std::string workflow = asking_for("gpus: 1", "CUDA_VISIBLE_DEVICES=1 true");
    CHECK_THAT(project.run(workflow, {"--gpu-ids", "0,1"}).output, has("may be another job's GPU"));
    CHECK_THAT(project.run(asking_for("gpus: 1", "CUDA_VISIBLE_DEVICES= true"), {"--gpu-ids", "0,1"}).output,
               !has("another job's GPU"));
}

TEST_CASE("jobs are pinned to disjoint cores and to a memory node") {
    const auto cores = os::usable_cores();
    if (!has_back_end(cores.size() > 1 && cores[0].node, "two cores and hwloc")) return;
    const Project project(GENERATE(Setting::host, Setting::automatic));
    CHECK_EXIT(project.run(with_jobs(R"(
        job:
          runs-on: linux
          strategy: {matrix: {n: [1, 2]}}
          resources: {cpus: 1, numa: true}
          steps:
            - run: |
                test $(nproc) = 1; test ! -e /proc/self/numa_maps || grep -q bind: /proc/self/numa_maps
                grep Cpus_allowed_list /proc/self/status > "$OUT/${{ matrix.n }}"
                until [ -s "$OUT/1" -a -s "$OUT/2" ]; do sleep 0.01; done
    )")),
               0);
    CHECK(project.read("1") != project.read("2"));
}

TEST_CASE("more CPUs than a memory node has are refused with numa") {
    if (!has_back_end(os::cpu_count() > 1 && os::usable_cores()[0].node, "two CPUs and hwloc")) return;
    Project project;
    project.env()["HWLOC_SYNTHETIC"] = "package:256 numa:1 core:1 pu:1";
    CHECK_THAT(project.run(asking_for("cpus: 2, numa: true", "true")).cell("job")["reason"].string(),
               has("the largest here has 1"));
    CHECK_EXIT(project.run(asking_for("cpus: 2", "test $(nproc) = 2")), 0);
}

TEST_CASE("a job past its memory is killed and told why") {
    if (!can_limit_memory()) return;
    const Project project(GENERATE(Setting::host, Setting::automatic));
    CHECK_EXIT(project.run(asking_for("memory: 200M", "dd if=/dev/zero of=/dev/null bs=50M count=1")), 0);
    const Done done = project.run(asking_for("memory: 64M", GENERATE("dd if=/dev/zero of=/dev/null bs=200M count=1",
                                                                     "dd if=/dev/zero bs=200M count=1 | wc -c")));
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(), has("out of memory") && has("64"));
}
