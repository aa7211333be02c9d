// The Job is made before its Secret, so that the Secret has an owner from its first moment, and goes with that whatever
// becomes of this process. The pod waits for it meanwhile.

#include <algorithm>
#include <map>
#include <set>

#include "ciorch/expr/json.hpp"
#include "ciorch/os/platform.hpp"

#include "backends.hpp"
#include "kubernetes_manifests.hpp"
#include "kubernetes_status.hpp"

namespace ciorch::pool {
namespace {

/// A pod of a node that is gone stays listed for as long as the node does.
bool is_stuck_deleting(const expr::Value& pod) {
    constexpr Timestamp limit = Timestamp{5} * 60 * 1000;
    const Timestamp due = parse_timestamp(replace_all(pod["metadata"]["deletionTimestamp"].string(), "Z", ".000Z"));
    return due != 0 && timestamp_now() > due + limit;
}

class KubernetesBackend : public PoolBackend {
public:
    KubernetesBackend(KubernetesSettings settings, const Identity& identity)
        : settings_(std::move(settings)),
          pool_(identity.prefix.substr(0, identity.prefix.size() - 1)),
          cache_(identity.folder / "kubectl") {
        if (!os::find_program("kubectl", os::environment_variable("PATH")))
            throw Error("a Kubernetes pool needs kubectl, which is not on the PATH");
    }

    void start(const Request& request) override {
        const Manifests manifests = manifests_for(request, settings_, pool_);
        secrets_[request.name] = manifests.secret;
        send_secret(request.name, create("/apis/batch/v1", "jobs", manifests.job));
    }

    AgentStatuses list() override {
        std::map<std::string, Workload> workloads = fetch_workloads();
        std::erase_if(secrets_, [&](const auto& each) { return !workloads.contains(each.first); });
        add_warnings(workloads);
        AgentStatuses statuses;
        for (auto& [name, workload] : workloads) {
            workload.is_own = secrets_.contains(name);
            statuses[name] = send_missing_secret(name, workload.job).value_or(workload.judge());
        }
        return statuses;
    }

    void stop(const Strings& names) override {
        constexpr std::ptrdiff_t most_in_selector = 100;
        for (auto first = names.begin(); first != names.end();) {
            const auto last = first + std::min(most_in_selector, names.end() - first);
            run({"delete", "jobs.batch,pods", "--wait=false", "--ignore-not-found",
                 fmt::format("--selector={} in ({})", request_label, join(Strings(first, last), ","))});
            first = last;
        }
    }

private:
    os::Captured kubectl(const Strings& arguments, std::string_view input = {}) const {
        Strings argv{"kubectl", "--namespace=" + settings_.name_space, "--cache-dir=" + cache_.native()};
        if (!settings_.kubeconfig.empty()) argv.push_back("--kubeconfig=" + settings_.kubeconfig.native());
        if (!settings_.context.empty()) argv.push_back("--context=" + settings_.context);
        append(argv, arguments);
        StringMap variables = backend_variables();
        variables["KUBERC"] = "off";  // the user's preferences may have it ask before it deletes
        return run_backend_command({argv, variables}, input);
    }

    static std::string error_message(const os::Captured& done) {
        Strings lines = nonblank_lines(done.errors);
        std::erase_if(lines, [](const std::string& line) { return line.contains("\"Unhandled Error\""); });
        return describe_failure("kubectl", done.status, join(lines, " "));
    }

    std::string run(const Strings& arguments) const {
        os::Captured done = kubectl(arguments);
        if (!done.status.ok()) throw Outage("{}", error_message(done));
        return std::move(done.output);
    }

    static expr::Value read_answer(std::string_view output) {
        auto answer = expr::parse_json(output);
        if (!answer) throw Outage("kubectl's answer is not JSON: {}", answer.error());
        return *answer;
    }

    /// With --raw, kubectl does not fetch the API's schemas first.
    expr::Value create(std::string_view api, std::string_view kind, const expr::Value& manifest) const {
        const std::string path =
            fmt::format("{}/namespaces/{}/{}?fieldValidation=Strict", api, settings_.name_space, kind);
        const os::Captured done = kubectl({"create", "--raw", path, "--filename=-"}, expr::to_json(manifest));
        if (done.status.ok()) return read_answer(done.output);
        // An earlier try has come through, whose answer was lost.
        if (kind == "secrets" && done.errors.contains("(AlreadyExists)")) return {};
        if (is_refusal(done.errors)) throw Error("{}", error_message(done));
        throw Outage("{}", error_message(done));
    }

    void send_secret(const std::string& name, const expr::Value& job) {
        create("/api/v1", "secrets", owned_by(secrets_.at(name), job));
        secrets_.at(name) = {};
    }

    /// After a start that was cut short. Unset when the Job has its Secret.
    std::optional<AgentStatus> send_missing_secret(const std::string& name, const expr::Value& job) {
        if (job.is_null() || !secrets_.contains(name) || secrets_.at(name).is_null()) return std::nullopt;
        try {
            send_secret(name, job);
            return std::nullopt;
        } catch (const TemporaryError& outage) {
            return AgentStatus{AgentStatus::State::waiting, outage.what()};
        } catch (const Error& error) {
            return AgentStatus{AgentStatus::State::failed, error.what()};
        }
    }

    std::map<std::string, Workload> fetch_workloads() const {
        const expr::Value answer = read_answer(
            run({"get", "jobs.batch,pods", "--output=json", fmt::format("--selector={}={}", pool_label, pool_)}));
        std::map<std::string, Workload> workloads;
        for (const expr::Value& item : answer["items"].items()) {
            const std::string& name = item["metadata"]["labels"][request_label].string();
            if (item["kind"].string() == "Job") {
                workloads[name].job = item;
            } else if (!is_stuck_deleting(item)) {
                workloads[name].pod = item;
            }
        }
        return workloads;
    }

    /// Only for workloads that also had no reason at the last poll, since every new one briefly has none.
    void add_warnings(std::map<std::string, Workload>& workloads) {
        std::set<std::string> silent;
        std::map<std::string, Workload*> unexplained;
        for (auto& [name, workload] : workloads) {
            if (!workload.waits_without_reason()) continue;
            silent.insert(name);
            const expr::Value& subject = workload.pod.is_null() ? workload.job : workload.pod;
            if (silent_.contains(name)) unexplained[subject["metadata"]["uid"].string()] = &workload;
        }
        silent_ = std::move(silent);
        if (unexplained.empty()) return;
        const expr::Value answer =
            read_answer(run({"get", "events", "--output=json", "--field-selector=type=Warning"}));
        for (const expr::Value& event : answer["items"].items()) {
            const auto found = unexplained.find(event["involvedObject"]["uid"].string());
            if (found != unexplained.end() &&
                event["lastTimestamp"].string() >= found->second->warning["lastTimestamp"].string())
                found->second->warning = event;
        }
    }

    KubernetesSettings settings_;
    std::string pool_;
    Path cache_;
    /// For each Job that this process has asked for: its Secret until the cluster has that, and then null.
    std::map<std::string, expr::Value> secrets_;
    std::set<std::string> silent_;
};

}  // namespace

std::unique_ptr<PoolBackend> make_backend(const KubernetesSettings& settings, const Identity& identity) {
    return std::make_unique<KubernetesBackend>(settings, identity);
}

}  // namespace ciorch::pool
