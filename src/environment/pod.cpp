#include "ciorch/environment/pod.hpp"

#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/system.hpp"

namespace ciorch::environment {

std::optional<Pod> Pod::own() {
    const std::string json = os::environment_variable(variable);
    if (json.empty()) return std::nullopt;
    return expr::decode<Pod>(value_or_throw(expr::parse_json(json)));
}

}  // namespace ciorch::environment
