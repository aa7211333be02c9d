// The options and ports are in container_options.cpp.

#include "ciorch/environment/container_keys.hpp"

namespace ciorch::environment {
namespace {

/// Null for one with no image, which is how a workflow leaves it out.
expr::Value as_mapping(const expr::Value& container, std::string_view what) {
    if (container.is_array()) throw Error("{} must be an image or a mapping, not a list", what);
    const expr::Value mapping = container.is_object() ? container : expr::Object{{"image", container}};
    return mapping["image"].to_string().empty() && !mapping["build"].is_object() ? expr::Value() : mapping;
}

}  // namespace

ContainerNeeds evaluate_containers(const protocol::Assignment& assignment, const expr::Scope& scope) {
    expr::Value container = as_mapping(assignment.body->container.evaluate(scope), "'container'");
    if (container.is_null()) container = as_mapping(assignment.image, "the platform");
    const expr::Value all = assignment.body->services.evaluate(scope);
    if (all.truthy() && !all.is_object()) throw Error("'services' must be a mapping, not {}", describe(all.kind()));
    expr::Object services;
    for (const auto& [name, value] : all.members()) {
        const expr::Value service = as_mapping(value, "a service");
        if (service["build"].is_object()) throw Error("the service '{}' cannot have 'build'", name);
        if (service.is_object()) services.set(name, service);
    }
    return {std::move(container), std::move(services)};
}

std::string image_of(const expr::Value& container) {
    const std::string image = container["image"].to_string();
    return image.starts_with("docker://") ? image.substr(image.find("://") + 3) : image;
}

}  // namespace ciorch::environment
