#include "ciorch/base/json.hpp"
#include "ciorch/net/client.hpp"

namespace ciorch::net {

std::string Answer::error_message() const {
    const Json parsed = json::parse(body).value_or(nullptr);
    if (const Json& error = json::member(parsed, "error"); error.is_string()) return json::text(error);
    const std::string location = value_of(headers, "LOCATION");
    return fmt::format("the server answers with status {}: {}", status,
                       abbreviate(printable(location.empty() ? trim(body) : "it has moved to " + location), 200));
}

}  // namespace ciorch::net
