#include "deployments.hpp"

#include "ciorch/workflow/triggers.hpp"

namespace ciorch::coordinator {

const Deployment* find_deployment(const Launch& launch, const std::string& environment) {
    const auto found = launch.deployments.find(fold_case(environment));
    return found == launch.deployments.end() ? nullptr : &found->second;
}

std::string deployment_refusal(const Launch& launch, const std::string& environment) {
    const Deployment* deployment = find_deployment(launch, environment);
    if (deployment == nullptr || deployment->branches.empty()) return {};
    const std::string& ref = launch.request.contexts["github"]["ref"].string();
    const bool is_member = launch.request.provenance.trust == store::Trust::member;
    workflow::Filter filter;
    for (const auto& pattern : deployment->branches) {
        const std::string sign = pattern.starts_with('!') ? "!" : "";
        const std::string name = pattern.substr(sign.size());
        filter.patterns.push_back(fmt::format("{}{}{}", sign, name.starts_with("refs/") ? "" : "refs/heads/", name));
    }
    if (is_member && workflow::passes(filter, ref)) return {};
    return fmt::format("the environment '{}' is limited to {}, and this run is for {}", environment,
                       join(deployment->branches, ", "), is_member ? ref : "code that is on no branch");
}

}  // namespace ciorch::coordinator
