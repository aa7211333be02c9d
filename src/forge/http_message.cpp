#include "http_message.hpp"

#include "ciorch/net/address.hpp"

namespace ciorch::forge {

std::string first_header(const StringMap& headers, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
        if (std::string value = value_of(headers, name); !value.empty()) return value;
    }
    return {};
}

std::string json_text_of(const Webhook& webhook) {
    constexpr std::string_view field = "payload=";
    if (!webhook.body.starts_with(field)) return std::string(webhook.body);
    const std::string_view rest = webhook.body.substr(field.size());
    return net::percent_decode(replace_all(rest.substr(0, rest.find('&')), "+", " "));
}

}  // namespace ciorch::forge
