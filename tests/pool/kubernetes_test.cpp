// Those tagged [kubernetes] run one after another under tests/with-kubernetes.

#include "ciorch/expr/json.hpp"
#include "ciorch/os/platform.hpp"

#include "support/environment_contract.hpp"
#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

Path kubernetes_bed() {
    return os::environment_variable("CIORCH_TEST_KUBERNETES");
}

bool has_kubernetes() {
    return has_back_end(!kubernetes_bed().empty(), "root, and 'scripts/install-dependencies kubernetes'");
}

/// The test is the cluster's administrator, and the server's pools have only their Role.
class PodTeam : public Team {
public:
    PodTeam() {
        for (const char* name : {"KUBECONFIG", "KUBECACHEDIR", "CIORCH_TEST_HOST"})
            env()[name] = os::environment_variable(name);
        std::filesystem::copy_file(kubernetes_bed() / "pool.kubeconfig", kubeconfig());
        shell("kubectl delete jobs,pods,quota --all --cascade=foreground");
    }

    Path kubeconfig() const { return home() / "kubeconfig"; }

    /// A line of `pools`, whose name is its label.
    std::string pool(const std::string& name, const std::string& more = {}) const {
        return fmt::format(
            "  {0}: {{driver: kubernetes, labels: [{0}], namespace: ciorch-jobs, image: 'ciorch.test/agent:1', "
            "kubeconfig: '{1}', poll: 2s, {2}}}\n",
            name, kubeconfig().native(), more);
    }

    std::string with_template(std::string_view text) const {
        return fmt::format("pod-template: '{}'", file_with(text).native());
    }

    void serve(const std::string& pools) { start_server({"--no-agent"}, "pools:\n" + pools); }

    Value begin(const std::string& pools, const std::string& jobs) {
        serve(pools);
        add_repository();
        workflow(with_jobs(jobs));
        return run_of(push());
    }

    /// The pause leaves the cluster some of the processors.
    void until(const std::string& condition) const {
        INFO(condition);
        eventually([&] { return shell(fmt::format("if {}; then echo yes; else sleep 0.5; fi", condition)) == "yes"; });
    }

    void await_running(const Value& run, const std::string& cell, int attempt = 1) const {
        until(fmt::format("\"$CIORCH\" logs {} '{}' | grep -c '^ready' | grep -qx {}", run.to_string(), cell, attempt));
    }

    void await_words(const Value& run, const std::string& cell, const std::string& words) const {
        until(fmt::format(R"("$CIORCH" show {} --json > "$OUT/shown" && grep -qF {} "$OUT/shown")", run.to_string(),
                          shell_quoted(words)));
        CHECK(look(run).cell(cell)["status"].string() == "queued");
    }

    /// Ends the `holding_step` of the pods that run. Its exec may end with the pod.
    void let_go() const {
        shell("for pod in $(kubectl get pods -o name); do kubectl exec $pod -c job -- touch /tmp/go || true; done");
    }

    /// The values of all Secrets, a line each.
    std::string secrets() const {
        return shell(
            R"(kubectl get secrets -o go-template='{{range .items}}{{range .data}}{{base64decode .}}{{"\n"}}{{end}}{{end}}')");
    }

    std::string listings() const { return shell("kubectl get jobs,pods,events -o yaml; ps -eww -o args"); }

    void await_nothing_left() const {
        until("left=$(kubectl get jobs,pods,secrets -o name) && test -z \"$left\"");
        until("test -z \"$(pgrep -f 'lib/ciorc[h] agent')\"");
    }
};

constexpr const char* holding_step = "{run: 'echo ready; until [ -e /tmp/go ]; do sleep 0.1; done'}";

}  // namespace

TEST_CASE("a matrix gets its GPUs from Kubernetes and outlives a kill of the server", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    const std::string pool =
        team.pool("k8s", "node-selector: {accelerator: fake}, tolerations: ['nvidia.com/gpu:NoSchedule'], " +
                             team.with_template(R"(
        metadata: {labels: {team: vision}}
        spec:
          securityContext: {runAsUser: 1000}
          containers: [{name: job, env: [{name: SITE, value: lab}], resources: {requests: {cpu: 10m}}}]
    )"));
    const Value run = team.begin(pool, R"(
        t:
          runs-on: k8s
          resources: {gpus: 1, memory: 200M}
          strategy: {matrix: {n: [1, 2, 3]}}
          steps:
          - uses: actions/checkout@v4
          - run: test -d .github; echo "user $(id -u) at $SITE has [$CUDA_VISIBLE_DEVICES] and [$CIORCH_TOKEN]"
          - {if: matrix.n != 3, run: 'echo ready; until [ -e /tmp/go ]; do sleep 0.1; done'}
    )");
    team.await_running(run, "t/n=1");
    team.await_running(run, "t/n=2");
    team.await_words(run, "t/n=3", "Unschedulable: 0/1 nodes are available: 1 Insufficient nvidia.com/gpu");
    const Value spec =
        value_or_throw(expr::parse_json(team.shell("kubectl get pods -l team=vision -o jsonpath='{.items[0].spec}'")));
    CHECK(expr::to_json(spec["containers"].items().at(0)["resources"]) ==
          R"({"limits":{"memory":"209715200","nvidia.com/gpu":"1"},)"
          R"("requests":{"cpu":"10m","memory":"209715200","nvidia.com/gpu":"1"}})");
    CHECK(spec["nodeSelector"]["accelerator"].string() == "fake");
    CHECK(spec["tolerations"].items().at(0)["key"].string() == "nvidia.com/gpu");
    CHECK(spec["automountServiceAccountToken"].to_string() == "false");

    const Strings tokens = nonblank_lines(team.secrets());
    const std::string listings = team.listings();
    CHECK(tokens.size() == 3);
    for (const std::string& token : tokens) CHECK(!listings.contains(token));

    team.stop_server(os::Signal::kill);
    team.serve(pool);
    team.let_go();
    const Done done = team.await_run(run);
    CHECK(done.conclusions() == "t/n=1:success t/n=2:success t/n=3:success");
    CHECK_THAT(done.output, has("user 1000 at lab has [0] and []"));
    for (const Value& job : done.report["jobs"].items()) CHECK(job["attempt"].to_number() == 1);
    team.await_nothing_left();
}

TEST_CASE("a job's container is the pod's image and its services are side containers", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    team.serve(team.pool("k8s", "platforms: ['tiny=ciorch.test/busybox:1']"));
    team.add_repository();
    team.must({"secret", "set", Team::repository, "WORD", "--file", team.file_with("open-$(sesame)")});
    team.write("data", "from the commit");
    team.workflow(with_jobs(R"yaml(
        boxed:
          runs-on: k8s
          env: {PAGE: word}
          container: {image: 'ciorch.test/busybox:1', env: {OWN: '${{ runner.temp }}'}, options: --shm-size 256m -e EXTRA=1}
          services:
            Web:
              image: ciorch.test/busybox:1
              env: {WORD: '${{ secrets.WORD }}', PAGE: '${{ env.PAGE }}'}
              entrypoint: sh
              command: -c 'sleep 2; echo "$WORD" > /www/$PAGE; exec httpd -f -p 8080 -h /www'
              ports: ['18080:8080']
              options: --health-cmd 'wget -qO- http://localhost:8080/$PAGE' --health-interval 0
                --health-start-period 1m30s --health-start-interval 1s
          steps:
          - uses: actions/checkout@v4
          - run: |
              test "$(wget -qO- http://web:8080/word)" = '${{ secrets.WORD }}'
              test "$OWN" = "$RUNNER_TEMP" -a -w "$HOME"
              echo "$IMAGE $EXTRA [$LD_LIBRARY_PATH$(command -v git)] $(cat data) $(df -m /dev/shm | awk 'END {print $2}')"
              echo "said $(wget -qO- http://localhost:${{ job.services.web.ports[8080] }}/)"
              sudo true
          - {uses: actions/upload-artifact@v4, with: {path: data}}
          - run: echo ready; until [ -e /tmp/go ]; do sleep 0.1; done
        labelled:
          runs-on: tiny
          steps: [run: 'echo "labelled in $IMAGE"']
    )yaml"));
    const Value run = run_of(team.push());
    team.await_running(run, "boxed");
    CHECK_THAT(team.secrets(), has("open-$(sesame)"));
    CHECK(!team.listings().contains("sesame"));
    team.let_go();
    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("busybox 1 [] from the commit 256") && has("said hello") && has("labelled in busybox"));
    CHECK(done.cell("boxed")["platform"].string() == "container:ciorch.test/busybox:1");
    team.await_nothing_left();
}

TEST_CASE("a pod keeps the contract of environments", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    team.write("file", "committed");
    check_contract(team.await_run(team.begin(team.pool("k8s"), contract_jobs("runs-on: k8s"))), "pod");
    team.await_nothing_left();
}

TEST_CASE("a cancel reaches Kubernetes, whatever a job waits for", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    team.env()["KUBERC"] = team.file_with(R"(
        apiVersion: kubectl.config.k8s.io/v1beta1
        kind: Preference
        defaults: [{command: delete, options: [{name: interactive, default: 'true'}]}]
    )");
    const std::string unmountable = team.with_template(R"(
        spec:
          volumes: [{name: data, configMap: {name: datasets, defaultMode: 0444}}]
          containers: [{name: job, volumeMounts: [{name: data, mountPath: /data}]}]
    )");
    const Value run = team.begin(team.pool("k8s") + team.pool("data", unmountable), replace_all(R"(
        running: {runs-on: k8s, steps: [HOLD]}
        unpulled: {runs-on: k8s, container: 'localhost:1/absent:1', steps: [HOLD]}
        unmounted: {runs-on: data, steps: [HOLD]}
        alone: {runs-on: k8s, resources: {exclusive: true}, steps: [HOLD]}
    )",
                                                                                                "HOLD", holding_step));
    team.await_running(run, "running");
    team.await_words(run, "unpulled", "localhost:1/absent:1");
    CHECK_THAT(team.await_reason(run, "unpulled"), has("ErrImagePull") || has("ImagePullBackOff"));
    team.await_words(run, "unmounted", "FailedMount");
    team.await_words(run, "alone", "didn't match pod anti-affinity rules");
    team.must({"cancel", run.to_string()});
    CHECK(team.await_run(run).conclusions() ==
          "alone:cancelled running:cancelled unmounted:cancelled unpulled:cancelled");
    team.await_nothing_left();
}

TEST_CASE("a job whose pod is deleted or evicted runs again", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    const Value run = team.begin(team.pool("k8s"), R"(
        t: {runs-on: k8s, steps: [run: 'trap "exit 0" TERM; echo ready; until [ -e /tmp/go ]; do sleep 0.1; done']}
    )");
    team.await_running(run, "t");
    team.shell("kubectl delete pods --all");
    team.await_running(run, "t", 2);
    team.env()["pod"] = split(team.look(run).cell("t")["agent"].string(), '@').back();
    team.shell(R"(
        echo "{\"apiVersion\": \"policy/v1\", \"kind\": \"Eviction\", \"metadata\": {\"name\": \"$pod\"}}" |
            kubectl create --raw "/api/v1/namespaces/ciorch-jobs/pods/$pod/eviction" -f -
    )");
    team.await_running(run, "t", 3);
    team.let_go();
    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    const Value job = done.cell("t");
    CHECK(job["attempts"].items().size() == 2);
    for (const Value& attempt : job["attempts"].items()) CHECK(attempt["is_lost"].truthy());
    team.await_nothing_left();
}

TEST_CASE("a job that is preempted, or deleted while it waits, runs again", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    const Value run =
        team.begin(team.pool("k8s"), fmt::format("t: {{runs-on: [k8s, gpu=2], steps: [{}]}}", holding_step));
    team.await_running(run, "t");
    team.shell(R"(
        kubectl create priorityclass urgent --value 1000
        kubectl run urgent --image ciorch.test/pause:1 --override-type strategic --overrides '{"spec": {"priorityClassName": "urgent",
          "containers": [{"name": "urgent", "resources": {"limits": {"nvidia.com/gpu": 2}}}]}}'
    )");
    team.await_words(run, "t", "Insufficient nvidia.com/gpu");
    const std::string waiting = team.shell("kubectl get pods -l ciorch-job --field-selector spec.nodeName= -o name");
    team.shell("kubectl delete " + waiting);
    team.until("kubectl get pods -l ciorch-job --field-selector spec.nodeName= -o name | grep -q .");
    team.shell("kubectl delete pod/urgent priorityclass/urgent");
    team.await_running(run, "t", 2);
    team.let_go();
    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.cell("t")["attempts"].items().at(1)["reason"].string(),
               has("its pod is gone") || has("its pod was deleted"));
    team.await_nothing_left();
}

TEST_CASE("what Kubernetes or a pod cannot do fails with the cause", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    const std::string pools = team.pool("k8s", "max: 20") +
                              team.pool("typo", team.with_template("spec: {hostPid: true}")) +
                              team.pool("unsafe", team.with_template("spec: {hostPID: true}"));
    const Value run = team.begin(pools, replace_all(R"(
        typo: {runs-on: typo, STEPS}
        unsafe: {runs-on: unsafe, STEPS}
        misnamed: {runs-on: k8s, container: 'No Such Name', STEPS}
        built: {runs-on: k8s, container: {build: {context: .}}, STEPS}
        privileged: {runs-on: k8s, container: {image: i, options: --privileged}, STEPS}
        mounting: {runs-on: k8s, container: {image: i, volumes: ['v:/v']}, STEPS}
        private: {runs-on: k8s, container: {image: i, credentials: {username: u, password: p}}, STEPS}
        mapped: {runs-on: k8s, services: {db: {image: i, ports: ['1:2']}}, STEPS}
        crowded: {runs-on: k8s, services: {a: {image: i, ports: ['2']}, b: {image: i, ports: [2/tcp]}}, STEPS}
        early: {runs-on: k8s, services: {db: {image: i, env: {A: '${{ runner.temp }}'}}}, STEPS}
        action: {runs-on: k8s, steps: [uses: 'docker://i']}
        greedy: {runs-on: k8s, resources: {memory: 100M}, steps: [run: 'dd if=/dev/zero of=/dev/null bs=500M count=1 || true']}
        sick:
          runs-on: k8s
          services: {db: {image: 'ciorch.test/pause:1', options: --health-cmd false --health-interval 1s --health-retries 1}}
          STEPS
    )",
                                                    "STEPS", "steps: [run: 'true']"));
    const Done done = team.await_run(run);
    for (const auto& [cell, words] : StringMap{{"typo", "unknown field \"spec.template.spec.hostPid\""},
                                               {"unsafe", "violates PodSecurity"},
                                               {"misnamed", "InvalidImageName"},
                                               {"built", "no engine for 'build'"},
                                               {"privileged", "cannot have the option '--privileged'"},
                                               {"mounting", "cannot have 'volumes'"},
                                               {"private", "cannot have 'credentials'"},
                                               {"mapped", "the service 'db': a pod cannot map the port '1:2'"},
                                               {"crowded", "both listen on 2"},
                                               {"early", "not known before the pod starts"},
                                               {"action", "a container action cannot run in a Kubernetes pod"},
                                               {"sick", "the service 'db' has ended or is unhealthy"}}) {
        CHECK_THAT(done.cell(cell)["reason"].string(), has(words));
    }
    CHECK_THAT(done.cell("greedy")["reason"].string(), has("out of memory") || has("OOMKilled"));
    for (const Value& job : done.report["jobs"].items()) {
        CHECK(job["conclusion"].string() == "failure");
        CHECK(job["attempt"].to_number() == 1);
    }
    team.await_nothing_left();
}

TEST_CASE("a job waits out an API server that is away, and each full quota", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    team.shell("kubectl create quota full --hard count/jobs.batch=0,secrets=0,pods=0");
    team.shell("sed -i s/:6443/:1/ ~/kubeconfig");
    const Value run = team.begin(team.pool("k8s"), "t: {runs-on: k8s, steps: [run: 'true']}");
    team.await_words(run, "t", "refused");
    team.shell("sed -i 's/:1\"/:6443\"/' ~/kubeconfig");
    for (const char* resource : {"count/jobs.batch", "secrets", "pods"}) {
        team.await_words(run, "t", fmt::format("exceeded quota: full, requested: {}=1", resource));
        team.shell(fmt::format(R"(kubectl patch quota full -p '{{"spec": {{"hard": {{"{}": 9}}}}}}')", resource));
    }
    // Or the Job's controller would try again only after its back-off.
    team.shell("kubectl label jobs --all woken=yes");
    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK(done.cell("t")["attempt"].to_number() == 1);
    team.await_nothing_left();
}

TEST_CASE("a server that is killed between a Job and its Secret leaves nothing", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    team.shell("kubectl create quota full --hard secrets=0");
    const Value run = team.begin(team.pool("k8s"), "t: {runs-on: k8s, steps: [run: 'true']}");
    team.await_words(run, "t", "requested: secrets=1");
    team.stop_server(os::Signal::kill);
    team.shell("kubectl delete quota full");
    team.serve(team.pool("k8s"));
    CHECK_EXIT(team.await_run(run), 0);
    team.await_nothing_left();
}

TEST_CASE("a local run fans out over Kubernetes with no server", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    team.write("data", "uncommitted");
    team.write("ci.yml", with_jobs(R"(
        t:
          runs-on: ubuntu-latest
          strategy: {matrix: {gpus: [0, 2]}}
          resources: {gpus: '${{ matrix.gpus }}'}
          steps: [uses: actions/checkout@v4, run: 'echo "$(cat data) on [$CUDA_VISIBLE_DEVICES]"']
    )"));
    const Done done =
        team.ciorch({"run", "ci.yml", "--pool", "k8s", "--config", team.file_with("pools:\n" + team.pool("k8s")),
                     "--listen", team.env()["CIORCH_TEST_HOST"]});
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("uncommitted on []") && has("uncommitted on [0,1]"));
    team.await_nothing_left();
}

TEST_CASE("the server's manifests are valid, and its Role reads no Secret", "[.kubernetes]") {
    if (!has_kubernetes()) return;
    PodTeam team;
    team.env()["MANIFEST"] = CIORCH_SOURCE_DIR "/packaging/kubernetes/server.yaml";
    CHECK_THAT(team.shell(R"(kubectl apply --dry-run=server --warnings-as-errors -f "$MANIFEST")"), has("statefulset"));
    team.shell(R"(
        for file in ciorch pod; do
            kubectl create --dry-run=client -f "$MANIFEST" -o "jsonpath={.data.$file\.yaml}" > ~/$file.yaml
        done
    )");
    team.start_server({"--no-agent"}, replace_all(value_or_throw(os::read_file(team.home() / "ciorch.yaml")),
                                                  "    namespace:", "    kubeconfig: kubeconfig\n    namespace:"));
    CHECK(team.shell("for deed in 'get secrets' 'list secrets' 'create pods' 'create jobs -n ciorch' 'create jobs'; do "
                     "kubectl --kubeconfig ~/kubeconfig auth can-i $deed || true; done | xargs") == "no no no no yes");
}

TEST_CASE("the Helm chart renders to manifests that the cluster accepts", "[.kubernetes]") {
    if (!has_kubernetes() || !has_program("helm") || !has_program("haproxy")) return;
    PodTeam team;
    team.env()["CHART"] = CIORCH_SOURCE_DIR "/packaging/helm/ciorch";
    team.write("values.yaml", R"(
        image: registry.example.com/ciorch:1
        secret: ciorch
        config: {public-url: 'https://ci.example.com', bucket: {url: 's3://ci'}}
        ingress: {host: ci.example.com, tlsSecret: tls}
        pool: {enabled: true, settings: {max: 4}}
    )");
    CHECK_THAT(team.shell(R"(helm template ci "$CHART" 2>&1 || true)"), has("set "));
    team.shell(R"(
        helm lint --strict "$CHART" --values values.yaml
        helm template ci "$CHART" --namespace ciorch --values values.yaml > all.yaml
        kubectl label --overwrite namespace ciorch pod-security.kubernetes.io/warn=restricted
    )");
    CHECK_THAT(
        team.shell("kubectl apply --dry-run=server --warnings-as-errors -f all.yaml"),
        has("deployment.apps/ci-server") && has("deployment.apps/ci-balancer") && has("ingress") && has("rolebinding"));
    team.shell(R"(
        for file in ciorch.yaml haproxy.cfg; do
            kubectl create --dry-run=client -f all.yaml -o "jsonpath={.data.${file/./\\.}}" > $file
        done
        grep -q s3://ci ciorch.yaml
        CIORCH_DATABASE=postgresql://db/ci "$CIORCH" serve --check --config ciorch.yaml
        haproxy -c -f haproxy.cfg
    )");
}

TEST_CASE("a Kubernetes pool's keys and pod template are checked") {
    const Team team;
    const auto error_for = [&](const std::string& keys) {
        const Done done = team.ciorch(
            {"serve", "--config", team.file_with("pools: {k: {driver: kubernetes, labels: [k], " + keys + "}}")});
        CHECK(done.code == 2);
        return done.errors;
    };
    const auto of_template = [&](std::string_view text) {
        return error_for(fmt::format("image: i, namespace: n, pod-template: '{}'", team.file_with(text).native()));
    };
    CHECK_THAT(error_for("namespace: n"), has("pools.k.image"));
    CHECK_THAT(error_for("image: i, namespace: a/b"), has("pools.k.namespace"));
    CHECK_THAT(error_for("image: i, namespace: n, tolerations: ['a:Never']"), has("'a:Never' is not KEY"));
    CHECK_THAT(error_for("image: i, namespace: n, isolation: sandbox"), has("only the isolation 'host'"));
    CHECK_THAT(error_for("image: i, namespace: n, allow-privileged: true"), has("takes no 'engine'"));
    CHECK_THAT(of_template("kind: Pod\nspec: {}"), has("pools.k.pod-template") && has("no 'kind'"));
    CHECK_THAT(of_template("spec: {volumes: {name: v}}"), has("'volumes' must be a list"));
    CHECK_THAT(of_template("spec: {containers: [{name: job, command: [sh]}]}"), has("'command' is set by ciorch"));
    CHECK_THAT(of_template("spec: {containers: [{name: proxy}]}"), has("put 'proxy' in 'initContainers'"));
}
