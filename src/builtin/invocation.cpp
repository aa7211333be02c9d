#include "ciorch/builtin/actions.hpp"

#include "console.hpp"

namespace ciorch::builtin {

std::string Invocation::input(std::string_view name, std::string_view if_empty) const {
    const std::string_view value = trim(inputs[name].string());
    return std::string(value.empty() ? if_empty : value);
}

std::string Invocation::required(std::string_view name) const {
    std::string value = input(name);
    if (value.empty()) throw Error("the input '{}' is required", name);
    return value;
}

bool Invocation::flag(std::string_view name) const {
    return has(name) && choice(name, {"true", "false"}) == "true";
}

bool Invocation::lenient_flag(std::string_view name, bool if_empty) const {
    const std::string value = input(name);
    if (!contains_ignoring_case({"", "true", "false"}, value))
        warn(fmt::format("the input '{}' is '{}', which counts as false, as on GitHub", name, value));
    return value.empty() ? if_empty : equals_ignoring_case(value, "true");
}

std::string Invocation::choice(std::string_view name, const Strings& choices) const {
    const std::string value = input(name);
    for (const auto& each : choices) {
        if (equals_ignoring_case(each, value)) return each;
    }
    throw Error("the input '{}' cannot be '{}'; expected one of: {}", name, value, list_choices(choices));
}

Path Invocation::home() const {
    return value_of(env, "HOME");
}

}  // namespace ciorch::builtin
