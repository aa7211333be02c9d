#include "kubernetes_manifests.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/containers.hpp"
#include "ciorch/environment/pod.hpp"
#include "ciorch/os/bundle.hpp"

#include "kubernetes_containers.hpp"

namespace ciorch::pool {
namespace {

using expr::Array;
using expr::Object;
using expr::Value;

/// A pod's deadline runs while its images are pulled.
constexpr Duration time_to_pull = std::chrono::hours(1);
/// For a server that is away: the Job then takes its pod and its Secret along.
constexpr int seconds_kept_after_end = 600;
/// The agent stops at once, but a service that ignores SIGTERM holds the pod's resources for this long.
constexpr int seconds_of_grace = 5;

os::Bundle injected_bundle() {
    return {Path(environment::Pod::folder) / "bundle"};
}

Array followed_by(const Value& first, const Array& more) {
    Array all = first.items();
    all.insert(all.end(), more.begin(), more.end());
    return all;
}

std::int64_t whole_seconds(Duration time) {
    return std::max<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(time).count(), 1);
}

std::string host_name_of(const PodContainer& service) {
    std::string name = service.name;
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    return name;
}

/// Kubernetes would take `$(NAME)` in it for a variable.
Value open_variable(std::string_view name, std::string_view value) {
    return Object{{"name", name}, {"value", replace_all(value, "$", "$$")}};
}

class ManifestWriter {
public:
    ManifestWriter(const Request& request, const KubernetesSettings& settings, const std::string& pool)
        : request_(request),
          settings_(settings),
          wanted_(request.job.resources),
          containers_(containers_for_pod(request.job)),
          labels_{{"app.kubernetes.io/managed-by", "ciorch"},
                  {std::string(pool_label), pool},
                  {std::string(request_label), request.name}} {}

    Manifests write() {
        const Value& given = settings_.pod_template["metadata"];
        const Object pod{{"metadata", with(given, {{"labels", with(given["labels"], labels_)}})}, {"spec", pod_spec()}};
        const Object about{{"ciorch-run", request_.job.run}, {"ciorch-cell", abbreviate(request_.job.cell, 1000)}};
        // It is ciorch that tries again, with a new token.
        const Object spec{{"backoffLimit", 0}, {"ttlSecondsAfterFinished", seconds_kept_after_end}, {"template", pod}};
        return {Object{{"apiVersion", "batch/v1"},
                       {"kind", "Job"},
                       {"metadata", Object{{"name", request_.name}, {"labels", labels_}, {"annotations", about}}},
                       {"spec", spec}},
                Object{{"apiVersion", "v1"},
                       {"kind", "Secret"},
                       {"metadata", Object{{"name", request_.name}, {"labels", labels_}}},
                       {"immutable", true},
                       {"data", secrets_}}};
    }

private:
    Object pod_spec() {
        const Value& given = settings_.pod_template["spec"];
        Object spec = with(Object{{"automountServiceAccountToken", false},
                                  {"enableServiceLinks", false},
                                  {"terminationGracePeriodSeconds", seconds_of_grace}},
                           given.members());
        const Value own_files = mount_of_new_folder(environment::Pod::folder);
        const Value job = agent_container(own_files);
        Array first;
        if (job_image() != settings_.image) first.push_back(injecting_container(job, own_files));
        Array names;
        for (const PodContainer& service : containers_.services) {
            first.push_back(side_container(service));
            names.emplace_back(host_name_of(service));
        }
        if (!names.empty())
            spec.set("hostAliases",
                     followed_by(given["hostAliases"], {Object{{"ip", "127.0.0.1"}, {"hostnames", names}}}));
        if (wanted_.exclusive) spec.set("affinity", exclusive_affinity(given["affinity"]));
        return with(spec, {{"containers", Array(1, job)},
                           {"initContainers", followed_by(given["initContainers"], first)},
                           {"volumes", followed_by(given["volumes"], volumes_)},
                           {"nodeSelector", with(given["nodeSelector"], Object(settings_.node_selector))},
                           {"tolerations", followed_by(given["tolerations"], settings_.tolerations)},
                           {"restartPolicy", "Never"},
                           {"activeDeadlineSeconds", whole_seconds(request_.time_limit() + time_to_pull)}});
    }

    /// The template's container of that name, or null.
    Value model(std::string_view name) const {
        for (const Value& container : settings_.pod_template["spec"]["containers"].items()) {
            if (container["name"].string() == name) return container;
        }
        return {};
    }

    std::string job_image() const {
        if (!containers_.job.image.empty()) return containers_.job.image;
        const std::string usual = model(job_container)["image"].string();
        return usual.empty() ? settings_.image : usual;
    }

    Value mount_of_new_folder(std::string_view path, const Object& kind = {}) {
        const std::string name = fmt::format("ciorch-{}", volumes_.size());
        volumes_.emplace_back(Object{{"name", name}, {"emptyDir", kind}});
        return Object{{"name", name}, {"mountPath", path}};
    }

    Value secret_variable(std::string_view name, std::string_view value) {
        const std::string key = fmt::format("value-{}", secrets_.size());
        secrets_.set(key, base64(value));
        const Object source{{"secretKeyRef", Object{{"name", request_.name}, {"key", key}}}};
        return Object{{"name", name}, {"valueFrom", source}};
    }

    Object security_of(const Value& given, const PodContainer& container) const {
        Object security = given["securityContext"].members();
        for (const auto& [key, id] : {std::pair{"runAsUser", container.user}, {"runAsGroup", container.group}}) {
            if (!id) continue;
            if (security.find(key) != nullptr || !settings_.pod_template["spec"]["securityContext"][key].is_null())
                throw Error("a container cannot have --user, since the pool's pod template has {}", key);
            security.set(key, *id);
        }
        return security;
    }

    /// What the job's container and a service have alike.
    Object container_spec(const Value& given, const PodContainer& container, const Array& own_env, Array mounts) {
        Array env = given["env"].items();
        for (const auto& [name, value] : container.env) env.push_back(secret_variable(name, value));
        if (container.shared_memory > 0)
            mounts.push_back(mount_of_new_folder(
                "/dev/shm", {{"medium", "Memory"}, {"sizeLimit", std::to_string(container.shared_memory)}}));
        return with(given, {{"env", followed_by(env, own_env)},
                            {"volumeMounts", followed_by(given["volumeMounts"], mounts)},
                            {"securityContext", security_of(given, container)}});
    }

    /// CUDA's images ask for all GPUs, which NVIDIA's runtime would give them.
    static Value no_gpus() { return open_variable("NVIDIA_VISIBLE_DEVICES", "void"); }

    Object job_resources(const Value& given) const {
        Object amounts;
        if (wanted_.cpus > 0) amounts.set("cpu", std::to_string(wanted_.cpus));
        if (wanted_.memory > 0) amounts.set("memory", std::to_string(wanted_.memory));
        if (wanted_.gpus > 0) amounts.set(settings_.gpu_resource, std::to_string(wanted_.gpus));
        return with(given,
                    {{"requests", with(given["requests"], amounts)}, {"limits", with(given["limits"], amounts)}});
    }

    environment::Pod describe_pod() const {
        if (containers_.job.image.empty() && containers_.services.empty()) return {wanted_.gpus};
        Object container{{"network", request_.name}};
        if (!containers_.job.image.empty()) container.set("id", job_container);
        Object services;
        for (const PodContainer& service : containers_.services) {
            Object ports;
            for (const std::string& port : service.ports) ports.set(split(port, '/')[0], split(port, '/')[0]);
            services.set(service.name, Object{{"id", std::string(service_prefix) + host_name_of(service)},
                                              {"network", request_.name},
                                              {"ports", ports}});
        }
        return {wanted_.gpus, Object{{"container", container}, {"services", services}}};
    }

    Value agent_container(const Value& own_files) {
        const Value given = model(job_container);
        Array env{secret_variable("CIORCH_TOKEN", request_.job.credential),
                  open_variable(environment::Pod::variable, json::write(describe_pod()))};
        for (const auto& [name, value] : request_.variables) env.push_back(open_variable(name, value));
        if (wanted_.gpus == 0) env.push_back(no_gpus());
        Array mounts(1, own_files);
        if (std::ranges::none_of(given["env"].items(),
                                 [](const Value& each) { return each["name"].string() == "HOME"; })) {
            env.push_back(open_variable("HOME", environment::container_home));
            mounts.push_back(mount_of_new_folder(environment::container_home));
        }
        const std::string program = job_image() == settings_.image ? "ciorch" : injected_bundle().launcher();
        return with(container_spec(given, containers_.job, env, mounts),
                    {{"name", job_container},
                     {"image", job_image()},
                     {"command", Array{program, "agent"}},
                     {"resources", job_resources(given["resources"])},
                     // The agent's own output, which has none of the job's.
                     {"terminationMessagePolicy", "FallbackToLogsOnError"}});
    }

    /// It asks for what the job does, which costs nothing more and satisfies the same quota.
    Value injecting_container(const Value& job, const Value& own_files) const {
        return Object{{"name", bundle_container},
                      {"image", settings_.image},
                      {"command", Array{"ciorch", "bundle", injected_bundle().folder.native()}},
                      {"volumeMounts", Array(1, own_files)},
                      {"resources", job["resources"]},
                      {"securityContext", model(job_container)["securityContext"].members()},
                      {"terminationMessagePolicy", "FallbackToLogsOnError"}};
    }

    /// Every word of its commands goes through the Secret, since any may hold a token.
    Value side_container(const PodContainer& service) {
        Array env(1, no_gpus());
        const auto concealed = [&](const Strings& words) {
            Array references;
            for (const std::string& word : words) {
                const std::string name = fmt::format("CIORCH_WORD_{}", env.size());
                env.push_back(secret_variable(name, word));
                references.emplace_back(fmt::format("$({})", name));
            }
            return references;
        };
        Object own{{"name", std::string(service_prefix) + host_name_of(service)},
                   {"image", service.image},
                   {"args", concealed(service.arguments)},
                   {"restartPolicy", "Always"}};
        if (!service.entrypoint.empty()) own.set("command", concealed({service.entrypoint}));
        if (!service.health.command.empty()) {
            env.push_back(secret_variable("CIORCH_HEALTH", service.health.command));
            own.set("startupProbe", probe_of(service.health));
        }
        return with(container_spec(model("service"), service, env, {}), own);
    }

    static Value probe_of(const HealthCheck& health) {
        // A probe has one period, so it takes the shorter, and allows as much time in all.
        const std::int64_t interval = whole_seconds(health.interval);
        const std::int64_t start = std::chrono::ceil<std::chrono::seconds>(health.start_period).count();
        const std::int64_t period = start > 0 ? std::min(interval, whole_seconds(health.start_interval)) : interval;
        const std::int64_t allowance = start + (static_cast<std::int64_t>(health.retries) * interval);
        // Kubernetes' first check comes at once, and Docker's after an interval.
        const std::int64_t failures = 1 + ((allowance + period - 1) / period);
        return Object{{"exec", Object{{"command", Array{"/bin/sh", "-c", R"(eval "$CIORCH_HEALTH")"}}}},
                      {"periodSeconds", period},
                      {"timeoutSeconds", whole_seconds(health.timeout)},
                      {"failureThreshold", failures}};
    }

    static Object exclusive_affinity(const Value& affinity) {
        constexpr const char* required = "requiredDuringSchedulingIgnoredDuringExecution";
        const Object any_job{{"matchLabels", Object{{"app.kubernetes.io/managed-by", "ciorch"}}}};
        const Object rule{
            {"labelSelector", any_job}, {"namespaceSelector", Object()}, {"topologyKey", "kubernetes.io/hostname"}};
        const Value& apart = affinity["podAntiAffinity"];
        return with(affinity,
                    {{"podAntiAffinity", with(apart, {{required, followed_by(apart[required], Array(1, rule))}})}});
    }

    const Request& request_;
    const KubernetesSettings& settings_;
    const Resources& wanted_;
    PodContainers containers_;
    Object labels_;
    Array volumes_;
    Object secrets_;
};

}  // namespace

Manifests manifests_for(const Request& request, const KubernetesSettings& settings, const std::string& pool) {
    return ManifestWriter(request, settings, pool).write();
}

Value owned_by(const Value& secret, const Value& job) {
    const Value& about = job["metadata"];
    const Object owner{{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"name", about["name"]}, {"uid", about["uid"]}};
    return with(secret, {{"metadata", with(secret["metadata"], {{"ownerReferences", Array(1, owner)}})}});
}

}  // namespace ciorch::pool
