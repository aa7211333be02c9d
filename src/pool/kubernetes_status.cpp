#include "kubernetes_status.hpp"

#include <algorithm>

#include "backends.hpp"
#include "kubernetes_manifests.hpp"

namespace ciorch::pool {
namespace {

using MaybeStatus = std::optional<AgentStatus>;
using State = AgentStatus::State;

/// Of a condition, an event, or the state of a container.
std::string reason_and_message(const expr::Value& about) {
    const std::string& message = about["message"].string();
    return about["reason"].string() + (message.empty() ? "" : ": " + message);
}

expr::Value find_condition(const expr::Value& object, std::string_view type, std::string_view status) {
    for (const expr::Value& condition : object["status"]["conditions"].items()) {
        if (condition["type"].string() == type && condition["status"].string() == status) return condition;
    }
    return {};
}

/// In the order of starting.
expr::Array container_statuses(const expr::Value& pod) {
    expr::Array all = pod["status"]["initContainerStatuses"].items();
    std::ranges::copy(pod["status"]["containerStatuses"].items(), std::back_inserter(all));
    return all;
}

bool is_being_set_up(const expr::Value& container) {
    return contains({"ContainerCreating", "PodInitializing"}, container["state"]["waiting"]["reason"].string());
}

std::string describe_end(const expr::Value& ended) {
    const Strings said = nonblank_lines(ended["message"].string());
    return fmt::format("{}, exit code {}{}", ended["reason"].string(), ended["exitCode"].to_string(),
                       said.empty() ? "" : ": " + said.back());
}

/// It comes before the containers' own ends, which it causes.
MaybeStatus judge_removal(const expr::Value& pod) {
    const expr::Value& status = pod["status"];
    if (status["reason"].string() == "DeadlineExceeded") return AgentStatus{State::failed, reason_and_message(status)};
    if (const expr::Value disruption = find_condition(pod, "DisruptionTarget", "True"); disruption.is_object())
        return AgentStatus{State::lost, reason_and_message(disruption)};
    if (status["reason"].truthy()) return AgentStatus{State::lost, reason_and_message(status)};
    if (pod["metadata"]["deletionTimestamp"].truthy()) return AgentStatus{State::lost, "its pod was deleted"};
    return std::nullopt;
}

MaybeStatus judge_agent(const expr::Value& container) {
    if (container["state"]["running"].is_object()) return AgentStatus{State::running};
    const expr::Value& ended = container["state"]["terminated"];
    if (ended.is_null()) return std::nullopt;
    std::string reason = "its container has ended: " + describe_end(ended);
    // The last two are a shell's codes for a program that cannot run.
    const bool would_again = contains({"OOMKilled", "StartError", "ContainerCannotRun"}, ended["reason"].string()) ||
                             ended["message"].string().starts_with("exec ") ||
                             contains({"126", "127"}, ended["exitCode"].to_string());
    return AgentStatus{would_again ? State::failed : State::lost, std::move(reason)};
}

/// For one that holds up the job's start.
MaybeStatus judge_obstacle(const expr::Value& container, bool may_await_secret, const std::string& secret) {
    const std::string& name = container["name"].string();
    const bool is_service = name.starts_with(service_prefix);
    const std::string subject = is_service ? fmt::format("the service '{}'", name.substr(service_prefix.size()))
                                           : fmt::format("the container '{}'", name);
    for (const char* when : {"state", "lastState"}) {
        const expr::Value& ended = container[when]["terminated"];
        if (ended.is_null() || (!is_service && !ended["exitCode"].truthy())) continue;
        return AgentStatus{State::failed,
                           fmt::format("{} has {}: {}", subject, is_service ? "ended or is unhealthy" : "failed",
                                       describe_end(ended))};
    }
    if (container["state"]["running"].is_object() && !container["started"].truthy())
        return AgentStatus{State::waiting, subject + " is starting"};
    const expr::Value& waiting = container["state"]["waiting"];
    if (waiting.is_null() || is_being_set_up(container)) return std::nullopt;
    std::string reason = reason_and_message(waiting);
    if (reason.contains(fmt::format("secret \"{}\" not found", secret)))
        return may_await_secret ? AgentStatus{State::waiting, reason}
                                : AgentStatus{State::lost, "it was only half started"};
    // A pull that fails may work later, and so may the runtime.
    const bool is_final =
        contains({"InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"}, waiting["reason"].string()) &&
        !reason.contains("failed to sync");
    return AgentStatus{is_final ? State::failed : State::waiting, std::move(reason)};
}

AgentStatus judge_without_pod(const expr::Value& job, const expr::Value& warning) {
    for (const char* end : {"Failed", "FailureTarget", "Complete"}) {
        if (find_condition(job, end, "True").is_object()) return {State::lost, "its pod is gone"};
    }
    if (const expr::Value pause = find_condition(job, "Suspended", "True"); pause.is_object())
        return {State::waiting, reason_and_message(pause)};
    const std::string reason = reason_and_message(warning);
    return {is_refusal(reason) ? State::failed : State::waiting, reason};
}

}  // namespace

bool is_refusal(std::string_view message) {
    const bool is_judged =
        contains_any(message, {"is invalid", "(Invalid)", "(BadRequest)", "is forbidden", "(Forbidden)", "(NotFound)",
                               "(RequestEntityTooLarge)", "denied the request"});
    // These are Forbidden too. The last comes from an API server that has just started.
    return is_judged &&
           !contains_any(message, {"exceeded quota", "status unknown for quota", "not yet ready to handle request"});
}

bool Workload::waits_without_reason() const {
    if (pod.is_null()) return true;
    const expr::Array containers = container_statuses(pod);
    return pod["status"]["phase"].string() == "Pending" && std::ranges::any_of(containers, is_being_set_up);
}

AgentStatus Workload::judge() const {
    if (pod.is_null()) return judge_without_pod(job, warning);
    if (MaybeStatus verdict = judge_removal(pod)) return *verdict;
    if (job.is_null()) return {State::lost, "its Job was deleted"};
    const expr::Array containers = container_statuses(pod);
    for (const expr::Value& container : containers) {
        if (MaybeStatus verdict = container["name"].string() == job_container ? judge_agent(container) : std::nullopt)
            return *verdict;
    }
    for (const expr::Value& container : containers) {
        if (MaybeStatus verdict = judge_obstacle(container, is_own, job["metadata"]["name"].string())) return *verdict;
    }
    const std::string& phase = pod["status"]["phase"].string();
    if (phase == "Failed" || phase == "Succeeded") return {State::lost, "its pod has ended: " + phase};
    if (const expr::Value unplaced = find_condition(pod, "PodScheduled", "False"); unplaced.is_object())
        return {State::waiting, reason_and_message(unplaced)};
    if (warning.is_object() && warning["reason"].string() != "FailedScheduling")
        return {State::waiting, reason_and_message(warning)};
    return {State::waiting, containers.empty() ? phase : "ContainerCreating"};
}

}  // namespace ciorch::pool
