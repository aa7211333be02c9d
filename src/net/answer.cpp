#include "ciorch/expr/json.hpp"
#include "ciorch/net/client.hpp"

namespace ciorch::net {

std::string Answer::complaint() const {
    const expr::Value json = expr::parse_json(body).value_or(expr::Value());
    if (json["error"].is_string()) return json["error"].string();
    const std::string location = value_of(headers, "LOCATION");
    return fmt::format("the server answers with status {}: {}", status,
                       abbreviate(printable(location.empty() ? trim(body) : "it has moved to " + location), 200));
}

}  // namespace ciorch::net
