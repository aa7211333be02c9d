#include "deployments.hpp"

#include "ciorch/base/encoding.hpp"
#include "ciorch/workflow/triggers.hpp"

namespace ciorch::coordinator {
namespace {

/// Stands for a character outside ASCII, which may be invisible, or look like any letter or any two.
constexpr char any_shape = '?';

/// One character for each shape that a reader sees.
std::string shapes_of(std::string_view name) {
    std::string shapes;
    while (!name.empty()) {
        const auto first = static_cast<unsigned char>(name.front());
        if (first >= 0x80) shapes += any_shape;
        if (first < 0x80 && (std::isalnum(first) != 0 || first == '|')) shapes += name.front();
        name.remove_prefix(first_character(name).size);
    }
    shapes = fold_case(shapes);
    for (const auto& [from, to] : {std::pair{"0", "O"}, {"1", "L"}, {"I", "L"}, {"|", "L"}, {"M", "RN"}, {"W", "VV"}})
        shapes = replace_all(shapes, from, to);
    return shapes;
}

std::string look_alike_refusal(const Launch& launch, const std::string& environment) {
    for (const auto& [key, other] : launch.deployments) {
        if (other.is_protected() && look_alike(environment, other.name))
            return fmt::format(
                "the environment {:?} is not set, and looks like the protected '{}'; correct the name, or have an "
                "administrator add it with 'ciorch environment set'",
                environment, other.name);
    }
    return {};
}

}  // namespace

bool look_alike(std::string_view name, std::string_view other) {
    const std::string a = shapes_of(name);
    const std::string b = shapes_of(other);
    // alike[i][j] tells whether the first i shapes of a can look like the first j of b.
    std::vector alike(a.size() + 3, std::vector<bool>(b.size() + 3));
    alike[0][0] = true;
    for (std::size_t i = 0; i <= a.size(); ++i) {
        for (std::size_t j = 0; j <= b.size(); ++j) {
            if (!alike[i][j]) continue;
            if (a[i] == b[j]) alike[i + 1][j + 1] = true;
            for (std::size_t width = 0; width <= 2; ++width) {
                if (a[i] == any_shape) alike[i + 1][j + width] = true;
                if (b[j] == any_shape) alike[i + width][j + 1] = true;
            }
        }
    }
    return alike[a.size()][b.size()];
}

const Deployment* find_deployment(const Launch& launch, const std::string& environment) {
    const auto found = launch.deployments.find(fold_case(environment));
    return found == launch.deployments.end() ? nullptr : &found->second;
}

std::string deployment_refusal(const Launch& launch, const std::string& environment) {
    const Deployment* deployment = find_deployment(launch, environment);
    if (deployment == nullptr) return environment.empty() ? "" : look_alike_refusal(launch, environment);
    if (deployment->branches.empty()) return {};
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
