#include "ciorch/base/encoding.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

/// Its machines are local agents. Each is a file in $OUT/machines, with its parameters, from `start` until `stop`.
class Cloud : public Team {
public:
    explicit Cloud(std::string labels = "cloud") : labels_(std::move(labels)) {}

    /// `before` is the first thing that `start` does.
    void serve(const std::string& keys = {}, const std::string& before = {},
               const Strings& arguments = {"--no-agent"}) {
        const auto program = [&](const std::string& text) {
            return fmt::format("[bash, -e, '{}']", file_with(text).native());
        };
        const std::string start = program(before + R"(
            mkdir -p "$OUT/machines"; echo $CIORCH_NAME >> "$OUT/started"
            env | grep -e ^CIORCH_PARAM -e ^CIORCH_GPUS | sort | xargs | tee -a "$OUT/asked" > "$OUT/machines/$CIORCH_NAME"
            CUDA_VISIBLE_DEVICES=$(seq -s, 1 $CIORCH_GPUS) setsid flock "$OUT/machines/$CIORCH_NAME" "$CIORCH" agent &
            echo $! > "$OUT/$CIORCH_NAME")");
        const std::string stop = program(R"(test -z "$CIORCH_TOKEN"; test ! -e "$OUT/stuck"; cd "$OUT"
            [ ! -e machines/$CIORCH_NAME ] || flock -n machines/$CIORCH_NAME true || kill -9 -- -$(cat $CIORCH_NAME)
            rm -f machines/$CIORCH_NAME)");
        start_server(arguments, fmt::format("pools:\n  cloud: {{driver: command, labels: [{}], start: {}, stop: {}, "
                                            "isolation: host, poll: 200ms, home: {}, {}}}",
                                            labels_, start, stop, (state().parent_path() / "node").native(), keys));
        if (get("/repos")["repositories"].items().empty()) add_repository();
    }

    std::size_t machines() const { return os::list_names(out() / "machines").size(); }
    std::size_t starts() const { return nonblank_lines(read("started")).size(); }
    void await_nothing_left() const {
        eventually([&] { return machines() == 0 && os::list_names(state() / "server/pools/cloud") == Strings{"id"}; });
    }
    Done run_jobs(std::string_view jobs) const {
        workflow(with_jobs(jobs));
        return await_run(run_of(push()));
    }

private:
    std::string labels_;
};

constexpr const char* waiting_matrix =
    "t: {runs-on: cloud, strategy: {matrix: {n: [1, 2, 3]}}, steps: [run: 'echo 1 > \"$OUT/on-${{ matrix.n }}\"; await "
    "go']}";

}  // namespace

TEST_CASE("Burn's three GPU cells go through a command pool") {
    const Path sample = Path(CIORCH_SOURCE_DIR) / "../shared/samples/burn_ci.yml";
    if (!has_back_end(os::exists(sample), "../shared")) return;
    Cloud cloud;
    cloud.serve(
        "parameters: {id: 'burn-*', image-family: 'tracel-ci-*', machine-type: [g2-standard-4], zone: 'us-east1-?'}",
        {}, {"--platform", "ubuntu-22.04=host"});
    cloud.write("ci.yml", decode_text_file(os::read_file(sample).value()));
    cloud.push_quietly();
    eventually([&] { return !cloud.get("/agents")["agents"].items().empty(); });
    const Done done = cloud.ciorch({"run", "ci.yml", "--server", cloud.url(), "--token-file",
                                    cloud.file_with(cloud.token("developer")), "--repo", Team::repository,
                                    "--skip-step", "*", "--job", "linux-std-cuda-tests", "--job",
                                    "linux-std-vulkan-tests", "--job", "linux-std-wgpu-tests"});
    CHECK_EXIT(done, 0);
    CHECK(cloud.starts() == 3);
    for (const std::string kind : {"cuda", "vulkan", "wgpu"}) {
        CHECK_THAT(cloud.read("asked"), has("CIORCH_GPUS=1 CIORCH_PARAM_ID=burn-" + kind +
                                            "-job-1-1 CIORCH_PARAM_IMAGE_FAMILY=tracel-ci-ubuntu-2404-amd64-nvidia "
                                            "CIORCH_PARAM_MACHINE_TYPE=g2-standard-4 CIORCH_PARAM_ZONE=us-east1-c"));
    }
    cloud.await_nothing_left();
}

TEST_CASE("a pool takes only what no standing agent can start and keeps to its maximum") {
    Cloud cloud;
    cloud.serve("max: 1");
    cloud.start_agent("standing", {"--label", "cloud", "--parallel", "1"});
    cloud.workflow(with_jobs(waiting_matrix));
    const Value run = run_of(cloud.push());
    cloud.await("on-1");
    cloud.await("on-2");
    CHECK_THAT(cloud.await_reason(run, "t/n=3"), has("a free slot"));
    CHECK(cloud.look(run).cell("t/n=1")["agent"].string() == "standing");
    CHECK(cloud.look(run).cell("t/n=2")["agent"].string().starts_with("cloud@"));
    CHECK(cloud.starts() == 1);
    cloud.release("go");
    CHECK_EXIT(cloud.await_run(run), 0);
    cloud.await_nothing_left();
}

TEST_CASE("a pool checks parameters and limits before it starts anything") {
    Cloud cloud;
    cloud.serve("parameters: {zone: [a, b], note: '*'}, limits: {gpus: 0}");
    const Done done = cloud.run_jobs(R"(
        t:
          runs-on: [cloud, '${{ matrix.label }}']
          strategy: {fail-fast: false, matrix: {label: ['@zone:c', '@zome:a', '@note:$(id)', '@note:--flag']}}
          steps: [run: 'true']
    )");
    CHECK_THAT(done.cell("t/label=@zone:c")["reason"].string(), has("'c' is not allowed for '@zone'; it takes a, b"));
    CHECK_THAT(done.cell("t/label=@zome:a")["reason"].string(), has("did you mean 'zone'"));
    CHECK(!done.conclusions().contains("success"));
    cloud.workflow(with_jobs("t: {runs-on: [cloud, gpu=1], steps: [run: 'true']}"));
    CHECK(cloud.await_reason(run_of(cloud.push()), "t") == "waits for an agent with 1 GPU");
    CHECK(cloud.starts() == 0);
}

TEST_CASE("a pool is asked for the GPU that a label names") {
    Cloud cloud("cloud, gpu");
    cloud.serve();
    CHECK_THAT(cloud.run_jobs("t: {runs-on: [cloud, gpu], steps: [run: 'echo has $CUDA_VISIBLE_DEVICES']}").output,
               has("has 1"));
    cloud.await_nothing_left();
}

TEST_CASE("a start that fails says why and only a passing failure is tried again") {
    const auto [before, attempts, cause] = GENERATE(table<std::string, std::size_t, std::string>({
        {"echo no quota; exit 1", 0, "exit code 1: no quota"},
        {"echo sold out; exit 75", 2, "exit code 75: sold out"},
        {"exit 0", 2, "has not connected within"},
        {"CIORCH_GPUS=0", 0, "it asks for 1 GPU"},
        {"CIORCH_POOL_AGENT=${CIORCH_POOL_AGENT/'\"writable\":[]'/'\"writable\":[\"/nowhere\"]'}", 0,
         "there is no /nowhere"},
    }));
    Cloud cloud;
    cloud.serve(before == "exit 0" ? "start-timeout: 300ms" : "", before);
    const Done done = cloud.run_jobs("t: {runs-on: [cloud, gpu=1], steps: [run: 'true']}");
    CHECK(done.conclusions() == "t:failure");
    CHECK_THAT(done.cell("t")["reason"].string(), has(cause));
    CHECK(done.cell("t")["attempts"].items().size() == attempts);
    cloud.await_nothing_left();
}

TEST_CASE("a pool's machines are adopted or removed after a kill of the server") {
    Cloud cloud;
    cloud.serve("max: 2");
    cloud.workflow(with_jobs(waiting_matrix));
    const Value run = run_of(cloud.push());
    cloud.await("on-1");
    cloud.await("on-2");
    cloud.stop_server(os::Signal::kill);
    cloud.serve("max: 2");
    cloud.release("stuck");
    cloud.release("go");
    eventually([&] { return cloud.look(run).conclusions() == "t/n=1:success t/n=2:success t/n=3:"; });
    CHECK(cloud.starts() == 2);

    cloud.stop_server(os::Signal::kill);
    std::filesystem::remove(cloud.out() / "stuck");
    cloud.serve("max: 2");
    const Done done = cloud.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK(done.cell("t/n=3")["attempts"].items().empty());
    CHECK(cloud.starts() == 3);
    cloud.await_nothing_left();
}

TEST_CASE("the token of a pool's agent is good for its job alone") {
    Cloud cloud;
    cloud.serve({}, "declare -p CIORCH_{TOKEN,SERVER,POOL_AGENT} > \"$OUT/handed\"");
    cloud.workflow(with_jobs("t: {runs-on: cloud, steps: [run: 'echo 1 > \"$OUT/on\"; await go']}"));
    const Value run = run_of(cloud.push());
    cloud.await("on");
    const auto attempt = [&](const std::string& command) {
        return cloud.shell(". \"$OUT/handed\"; " + command + " 2>&1 || true");
    };
    CHECK_THAT(attempt("\"$CIORCH\" agent"), has("another agent has its job"));
    CHECK_THAT(attempt("\"$CIORCH\" runs"), has("the token is not known"));
    CHECK_THAT(attempt("CIORCH_POOL_AGENT= \"$CIORCH\" agent --isolation host"), has("the token is not known"));
    cloud.release("go");
    CHECK_EXIT(cloud.await_run(run), 0);
    CHECK_THAT(attempt("\"$CIORCH\" agent"), has("the job may have ended"));
    cloud.await_nothing_left();
}

TEST_CASE("a job that waits too long in a pool is not run") {
    Cloud cloud;
    cloud.serve("}\ntimeouts: {queue: 1s", "exit 0");
    const Done done = cloud.run_jobs("t: {runs-on: cloud, steps: [run: 'true']}");
    CHECK(done.conclusions() == "t:not_run");
    CHECK_THAT(done.cell("t")["reason"].string(), has("for the pool 'cloud'"));
    cloud.await_nothing_left();
}

TEST_CASE("mistakes in a pool's configuration are named") {
    const auto [keys, message] = GENERATE(table<std::string, std::string>({
        {"labels: a", "pools.p.driver: it is required"},
        {"driver: slrum", "did you mean 'slurm'"},
        {"driver: slurm", "pools.p.labels"},
        {"driver: slurm, labels: a, start: x", "pools.p.start: unknown key"},
        {"driver: slurm, labels: a, options: [--array=1-9]", "--array is set by ciorch, and cannot be in the template"},
        {"driver: command, labels: a, start: ./none, stop: 'true'", "there is no program"},
    }));
    const Team team;
    const Done done =
        team.ciorch({"serve", "--listen", "127.0.0.1:0", "--config", team.file_with("pools: {p: {" + keys + "}}")});
    CHECK_EXIT(done, 2);
    CHECK_THAT(done.errors, has(message));
}

TEST_CASE("the example for Google Cloud makes and deletes its machine") {
    Team team;
    team.write("../bin/gcloud", R"bash(
        #!/bin/bash -e
        echo "$*" >> "$OUT/gcloud"
        last=${*: -1}
        case $3 in
            create) sed 's/HOME=.root//' "${last##*=}" > "$OUT/machine"
                    env -i PATH="${CIORCH%/*}:$PATH" setsid bash "$OUT/machine" &> /dev/null & ;;
            list) ls "$OUT" | grep machine || true ;;
            delete) rm "$OUT/machine" ;;
        esac
    )bash");
    team.shell("chmod +x ../bin/gcloud");
    team.env()["PATH"] = (team.root() / "../bin:").native() + team.env()["PATH"];
    team.start_server(
        {"--no-agent"},
        fmt::format(
            "pools: {{p: {{driver: command, labels: a, start: {0}/start, stop: {0}/stop, isolation: host, home: {1}, "
            "parameters: {{zone: z, machine-type: m, image-family: i}}}}}}",
            CIORCH_SOURCE_DIR "/packaging/google-cloud", (team.state().parent_path() / "node").native()));
    team.add_repository();
    team.workflow(with_jobs("t: {runs-on: ['@zone:z', '@machine-type:m', '@image-family:i'], steps: [run: 'true']}"));
    CHECK_EXIT(team.await_run(run_of(team.push())), 0);
    eventually([&] { return !os::exists(team.out() / "machine"); });
    CHECK_THAT(team.read("gcloud"),
               has("--zone=z --machine-type=m --image-family=i") && has("instances delete ciorch-"));
}

TEST_CASE("a pool's job gets the secrets of when its agent arrives") {
    Cloud cloud;
    cloud.serve("", R"(echo yes > "$OUT/is-asked"; until [ -e "$OUT/go" ]; do sleep 0.05; done)");
    const auto set_key = [&](const std::string& value) {
        cloud.must({"secret", "set", Team::repository, "KEY", "--file", cloud.file_with(value)});
    };
    set_key("old");
    cloud.workflow(with_jobs("job: {runs-on: cloud, steps: [run: 'test ${{ secrets.KEY }} = new']}"));
    const auto run = run_of(cloud.push());
    cloud.await("is-asked");
    set_key("new");
    os::write_file(cloud.out() / "go", "");
    CHECK_EXIT(cloud.await_run(run), 0);
    cloud.await_nothing_left();
}
