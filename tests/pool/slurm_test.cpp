#include <sched.h>

#include "ciorch/expr/json.hpp"
#include "ciorch/os/platform.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

bool has_slurm() {
    return has_back_end(is_root(), "root, for Slurm") && has_program("slurmctld") && has_program("slurmd") &&
           has_program("munged") && has_sandbox();
}

/// While it lives, this thread and what it starts have a network of their own.
class OwnNetwork {
public:
    OwnNetwork() : outer_(os::open_to_read("/proc/thread-self/ns/net").value()) { REQUIRE(unshare(CLONE_NEWNET) == 0); }
    OwnNetwork(const OwnNetwork&) = delete;
    OwnNetwork& operator=(const OwnNetwork&) = delete;
    ~OwnNetwork() { setns(outer_.get(), CLONE_NEWNET); }

private:
    os::Fd outer_;
};

/// A real Slurm, which ciorch uses as an ordinary user.
class Cluster : private OwnNetwork, public Team {
public:
    Cluster()
        : Team(Setting::users_sandbox),
          folder_("/tmp", "ciorch-slurm-"),
          daemons_({{CIORCH_SOURCE_DIR "/tests/pool/slurm-cluster", folder_.path()}, os::environment_variables()},
                   folder_.path() / "output") {
        env()["SLURM_CONF"] = folder_.path() / "slurm.conf";
        env()["TMPDIR"] = state().parent_path();
        eventually([&] { return !daemons_.output().empty(); });
        REQUIRE(daemons_.output() == "ready\n");
    }

    void serve(const std::string& more = {}) {
        start_server(
            {"--no-agent"},
            fmt::format(
                "pools:\n  hpc: {{driver: slurm, labels: [hpc], partition: ci, poll: 1s, allow-write: ['{}'], {}}}",
                out().native(), more));
    }

    Value begin(const std::string& text, const std::string& more = {}) {
        serve(more);
        add_repository();
        workflow(text);
        return run_of(push());
    }

    std::string queue(const std::string& format) const {
        return shell(fmt::format("squeue --noheader --format='{}' | sort | xargs", format));
    }

    void await_nothing_left() const {
        eventually([&] {
            return queue("%i").empty() && shell(R"(
                shopt -s globstar nullglob
                echo "$CIORCH_HOME"/**/ciorch-*.log "$TMPDIR"/ciorch-nobody/received/agent-*
            )")
                                              .empty();
        });
    }

private:
    os::TemporaryFolder folder_;
    Running daemons_;
};

/// Each holds a lock until `go`.
std::string gpu_matrix(const std::string& values) {
    return replace_all(with_jobs(R"(
        t:
          runs-on: hpc
          timeout-minutes: 10
          resources: {gpus: 1, cpus: 2, memory: 100M}
          strategy: {fail-fast: false, matrix: {n: VALUES}}
          steps:
          - uses: actions/checkout@v4
          - run: |
              exec 9> "$OUT/lock-${{ matrix.n }}"; flock 9; test -d .github
              echo "$CUDA_VISIBLE_DEVICES" >> "$OUT/gpus-${{ matrix.n }}"; await go
    )"),
                       "VALUES", values);
}

}  // namespace

TEST_CASE("a matrix gets its GPUs from Slurm and outlives a kill of the server") {
    if (!has_slurm()) return;
    Cluster cluster;
    const Value run = cluster.begin(gpu_matrix("[1, 2, 3]"));
    CHECK(Strings{cluster.await("gpus-1"), cluster.await("gpus-2")} == Strings{"0", "1"});
    eventually([&] { return cluster.await_reason(run, "t/n=3") == "waits for the pool 'hpc': Resources"; });
    CHECK(cluster.look(run).cell("t/n=3")["status"].string() == "queued");
    CHECK(cluster.shell("squeue --noheader --states=pending --format='%u %P %C %m %l %b'") ==
          "nobody ci 2 100M 17:00 gres:gpu:1");

    const std::string token =
        cluster.shell("scontrol write batch_script 3 - | grep CIORCH_TOKEN= | grep -oE '[0-9a-f]{48}'");
    CHECK(token.size() == 48);
    CHECK(!cluster.shell("scontrol show job; squeue --format=%all; ps -eww -o args").contains(token));

    cluster.stop_server(os::Signal::kill);
    cluster.serve();
    cluster.release("go");
    const Done done = cluster.await_run(run);
    CHECK(done.conclusions() == "t/n=1:success t/n=2:success t/n=3:success");
    CHECK(cluster.shell("cat \"$OUT\"/gpus-* | wc -l; squeue --noheader --states=all | wc -l") == "3\n3");
    cluster.await_nothing_left();
    eventually([&] { return cluster.get("/agents")["agents"].items().empty(); });
}

TEST_CASE("a job on a node that shares the server's disk sees neither its state nor other jobs' scripts") {
    if (!has_slurm()) return;
    Cluster cluster;
    cluster.env()["CIORCH_HOME"] = cluster.home() / "state";
    const Path slurm = Path(cluster.env()["SLURM_CONF"]).parent_path();
    const std::string workflow = with_jobs(R"yaml(
        t:
          runs-on: hpc
          steps:
          - run: test -e ~/.gitconfig; test -z "$(ls -A ~/state)"
          - run: test -e SLURM/slurm.conf; test -z "$(ls -A SLURM/node)"
    )yaml");
    const Value run =
        cluster.begin(replace_all(workflow, "SLURM", slurm.native()), fmt::format("allow-read: [{}]", slurm.native()));
    CHECK_EXIT(cluster.await_run(run), 0);
}

TEST_CASE("a job says so when its node does not reach the server") {
    if (!has_slurm()) return;
    Cluster cluster;
    const Value run =
        cluster.begin(with_jobs("t: {runs-on: hpc, steps: [run: 'true']}"), "server-url: 'http://127.0.0.1:1'");
    eventually([&] { return cluster.await_reason(run, "t").contains("the agent does not reach the server"); });
}

TEST_CASE("a cancel reaches Slurm") {
    if (!has_slurm()) return;
    Cluster cluster;
    const Value run = cluster.begin(gpu_matrix("[1, 2, 3]"));
    cluster.await("gpus-2");
    eventually([&] { return cluster.queue("%T") == "PENDING RUNNING RUNNING"; });
    cluster.must({"cancel", run.to_string()});
    CHECK(cluster.await_run(run).conclusions() == "t/n=1:cancelled t/n=2:cancelled t/n=3:cancelled");
    cluster.await_nothing_left();
    CHECK(cluster.is_unlocked("lock-2"));
    CHECK(cluster.read("gpus-3").empty());
}

TEST_CASE("a job that Slurm takes away runs again") {
    if (!has_slurm()) return;
    Cluster cluster;
    const Value run = cluster.begin(replace_all(gpu_matrix("[1]"), "exec 9>", "trap 'exit 0' TERM; exec 9>"));
    cluster.await("gpus-1");
    const bool is_killed = GENERATE(false, true);
    cluster.shell(is_killed ? "scancel --full --signal=KILL 1" : "scancel 1");
    eventually([&] { return cluster.read("gpus-1").contains('\n'); });
    cluster.release("go");
    const Done done = cluster.await_run(run);
    CHECK(done.conclusions() == "t/n=1:success");
    const Value first = done.cell("t/n=1")["attempts"].items().at(0);
    CHECK(first["is_lost"].truthy());
    if (!is_killed) CHECK_THAT(first["reason"].string(), has("pool's backend") || has("CANCELLED"));
    eventually([&] { return cluster.queue("%i").empty(); });
}

TEST_CASE("a job waits out a drained partition, whatever the user's defaults for Slurm are") {
    if (!has_slurm()) return;
    Cluster cluster;
    const auto set_partition = [&](const std::string& state) {
        REQUIRE(os::capture({{"scontrol", "update", "PartitionName=ci", "State=" + state}, cluster.env()}).status.ok());
    };
    set_partition("DRAIN");
    cluster.env().merge(StringMap{{"SBATCH_ARRAY_INX", "1-3"}, {"SBATCH_WAIT", "1"}, {"SQUEUE_NAMES", "other"}});
    const Value run = cluster.begin(with_jobs("t: {runs-on: hpc, steps: [run: 'true']}"));
    eventually([&] { return cluster.await_reason(run, "t").contains("inactive or drain"); });
    set_partition("UP");
    CHECK_EXIT(cluster.await_run(run), 0);
    CHECK(cluster.shell("env -u SQUEUE_NAMES squeue --noheader --states=all --format=%i") == "1");
}

TEST_CASE("only Slurm's own words put a submission off") {
    const auto [message, waits] = GENERATE(table<std::string, bool>({{"Unable to create job record, try again", true},
                                                                     {"MaxJobCount limit reached", true},
                                                                     {"Rate limit exceeded, please retry later", true},
                                                                     {"Connection timed out reading", true},
                                                                     {"Name an account and try again", false}}));
    INFO(message);
    Team team;
    team.shell(fmt::format(R"(
        mkdir ~/bin; cd ~/bin
        printf '#!/bin/sh\n' | tee squeue scancel > sbatch
        echo 'echo "sbatch: error: {}" >&2; exit 1' >> sbatch
        chmod +x sbatch squeue scancel
    )",
                           message));
    team.env()["PATH"] = (team.home() / "bin").native() + ":" + team.env()["PATH"];
    team.start_server({"--no-agent"}, "pools: {hpc: {driver: slurm, labels: [hpc]}}");
    team.add_repository();
    team.workflow(with_jobs("t: {runs-on: hpc, steps: [run: 'true']}"));
    const Value run = run_of(team.push());
    eventually([&] { return expr::to_json(team.look(run).report["jobs"]).contains(message); });
    CHECK(team.look(run).cell("t")["status"].string() == (waits ? "queued" : "completed"));
}

TEST_CASE("a Slurm pool refuses to span clusters") {
    if (!has_program("sbatch")) return;
    Project project;
    project.env()[GENERATE("SLURM_CLUSTERS", "SBATCH_CLUSTERS")] = "a,b";
    CHECK_THAT(project.run(with_steps("- run: 'true'"), {"--pool", "slurm", "--listen", "127.0.0.1"}).errors,
               has("uses one cluster"));
}

TEST_CASE("what Slurm or its node refuses fails at once with the cause") {
    if (!has_slurm()) return;
    Cluster cluster;
    const Value run = cluster.begin(with_jobs(R"(
        large: {runs-on: [hpc, gpu=3], steps: [run: 'true']}
        boxed: {runs-on: hpc, container: debian, steps: [run: 'true']}
    )"),
                                    "engine: no-such-engine");
    const Done done = cluster.await_run(run);
    CHECK(done.conclusions() == "boxed:failure large:failure");
    CHECK_THAT(done.cell("large")["reason"].string(), has("Requested node configuration is not available"));
    CHECK_THAT(done.cell("boxed")["reason"].string(), has("there is no no-such-engine on the PATH"));
    CHECK(done.cell("large")["attempts"].items().empty());
    cluster.await_nothing_left();
}

TEST_CASE("a bundle is a Slurm pool's program") {
    if (!has_slurm()) return;
    Cluster cluster;
    const Value run = cluster.begin(with_jobs(R"(
        t:
          runs-on: hpc
          steps:
          - uses: actions/checkout@v4
          - run: test -d .github; echo "[$(env | grep bundle/)]" > "$OUT/inherited"; await go
    )"),
                                    "program: " + cluster.must({"bundle", cluster.state().parent_path() / "bundle"}));
    CHECK(cluster.await("inherited") == "[]");
    CHECK_THAT(cluster.shell("ps -eww -o args"), has(cluster.state().parent_path() / "bundle/lib/ciorch agent"));
    cluster.release("go");
    CHECK_EXIT(cluster.await_run(run), 0);
    cluster.await_nothing_left();
}

TEST_CASE("a local run fans out over Slurm with no server") {
    if (!has_slurm()) return;
    const Cluster cluster;
    cluster.write("data", "uncommitted");
    const Done done = cluster.run(with_jobs(R"(
        t:
          runs-on: ubuntu-latest
          resources: {gpus: '${{ matrix.n }}'}
          strategy: {fail-fast: false, matrix: {n: [0, 1, 2]}}
          steps:
          - uses: actions/checkout@v4
          - run: echo "$(cat data) ${{ secrets.S }} on [$CUDA_VISIBLE_DEVICES]"; test ${{ matrix.n }} != 1 -o ${{ github.run_attempt }} = 2
          - {uses: actions/upload-artifact@v4, with: {name: 'data-${{ matrix.n }}', path: data}}
    )"),
                                  {"--pool", "slurm", "--listen", "127.0.0.1", "--secret", "S=hunter2"});
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.output,
               has("[t (0)] uncommitted *** on []") && has("[t (2)] uncommitted *** on [0,1]") && has("with n=1"));
    CHECK(cluster.queue("%i").empty());
    CHECK_EXIT(cluster.rerun({"last", "--failed", "--secret", "S=hunter2"}), 0);
    CHECK(cluster.shell("squeue --noheader --states=all | wc -l") == "4");
    CHECK(cluster.ciorch({"artifacts", "last", "--json"}).json().items().size() == 3);
    cluster.await_nothing_left();
}

TEST_CASE("a local run on Slurm nodes that allow no sandbox needs --isolation host") {
    if (!has_slurm()) return;
    const Cluster cluster;
    cluster.shell(R"(
        printf '#!/bin/sh\nexec unshare --user %s "$@"\n' "$CIORCH" > "$TMPDIR/confined"; chmod +x "$TMPDIR/confined"
        echo "pools: {hpc: {driver: slurm, labels: [hpc], program: $TMPDIR/confined}}" > pools.yml
    )");
    const std::string workflow = with_steps(R"(- run: echo 1 > "$OUT/ran")");
    Strings flags{"--pool", "hpc", "--config", "pools.yml", "--listen", "127.0.0.1"};
    const Done refused = cluster.run(workflow, flags);
    CHECK_EXIT(refused, 2);
    CHECK_THAT(refused.errors, has("--isolation host"));
    CHECK(cluster.read("ran").empty());
    append(flags, {"--isolation", "host"});
    CHECK_EXIT(cluster.run(workflow, flags), 0);
}

TEST_CASE("Ctrl-C takes a local run out of Slurm's queue") {
    if (!has_slurm()) return;
    const Cluster cluster;
    Running running = cluster.start(
        with_jobs(
            "t: {runs-on: gpu=2, strategy: {matrix: {n: [1, 2]}}, steps: [run: 'echo 1 > \"$OUT/on\"; sleep 600']}"),
        {"--pool", "slurm", "--listen", "127.0.0.1"});
    cluster.await("on");
    eventually([&] { return running.output().contains("jobs wait for the pool 'slurm': Resources"); });
    running.signal(os::Signal::interrupt);
    CHECK(running.wait().code == 130);
    CHECK(cluster.queue("%i").empty());
}

TEST_CASE("a container job runs under Apptainer on a node, with Slurm's GPU") {
    const Path apptainer = CIORCH_SOURCE_DIR "/.cache/apptainer/bin/apptainer";
    if (!has_slurm() || !has_program("busybox") || !has_back_end(os::exists(apptainer), "Apptainer")) return;
    Cluster cluster;
    const Path image = cluster.state().parent_path() / "image";
    cluster.shell(fmt::format(R"sh(mkdir -p {0}/{{bin,etc,tmp}}; cd {0}; cp "$(command -v busybox)" bin
        for name in sh cat; do ln -s busybox bin/$name; done; echo inside > mark)sh",
                              image.native()));
    const Value run = cluster.begin(
        with_jobs(fmt::format(
            R"(t: {{runs-on: hpc, resources: {{gpus: 1}}, container: '{}', steps: [run: 'echo "$(cat /mark) on $CUDA_VISIBLE_DEVICES"']}})",
            image.native())),
        fmt::format("engine: '{}', allow-read: ['{}']", apptainer.native(), image.native()));
    const Done done = cluster.await_run(run);
    CHECK(done.conclusions() == "t:success");
    CHECK_THAT(done.output, has("inside on 0"));
}
