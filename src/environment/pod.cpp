#include "ciorch/environment/pod.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::environment {

std::optional<Pod> Pod::own() {
    const std::string json = os::environment_variable(variable);
    if (json.empty()) return std::nullopt;
    return json::read<Pod>(json);
}

}  // namespace ciorch::environment
