#include "call.hpp"

#include "ciorch/expr/json.hpp"

namespace ciorch::server {

using expr::Value;

std::optional<std::int64_t> Call::query_number(std::string_view name) const {
    if (!request.query.contains(name)) return std::nullopt;
    const auto number = parse_count(query(name));
    if (!number || *number > std::uint64_t{1} << 53U)
        throw net::Refusal(400, "'{}' must be a whole number, not '{}'", name, printable(query(name)));
    return static_cast<std::int64_t>(*number);
}

std::size_t Call::page_size() const {
    constexpr std::int64_t largest = 1000;
    const std::int64_t size = query_number("limit").value_or(50);
    if (size < 1 || size > largest) throw net::Refusal(400, "'limit' must be from 1 to {}", largest);
    return static_cast<std::size_t>(size);
}

std::string Call::bearer() const {
    const Strings words = split(trim(value_of(request.headers, "AUTHORIZATION")), ' ');
    return words.size() > 1 && equals_ignoring_case(words.front(), "bearer") ? words.back() : "";
}

Value parse_body(std::string_view text) {
    if (trim(text).empty()) return expr::Object();
    const auto value = expr::parse_json(text);
    if (!value) throw net::Refusal(400, "the body is not JSON: {}", value.error());
    return *value;
}

Fields::Fields(Value object, const Strings& known) : object_(std::move(object)) {
    if (!object_.is_object()) throw net::Refusal(400, "expected a JSON object, not {}", describe(object_.kind()));
    for (const auto& [name, value] : object_.members()) {
        if (!contains(known, name))
            throw net::Refusal(400, "unknown member '{}'{}", printable(name),
                               known.empty() ? "" : suggest(name, known));
    }
}

Fields::Fields(const Call& call, const Strings& known)
    : Fields(parse_body(call.request.text(std::size_t{1} << 20U)), known) {}

const Value& Fields::typed(std::string_view name, Value::Kind kind) const {
    const Value& value = object_[name];
    if (!value.is_null() && value.kind() != kind)
        throw net::Refusal(400, "'{}' must be {}, not {}", name, describe(kind), describe(value.kind()));
    return value;
}

std::string Fields::text(std::string_view name) const {
    return typed(name, Value::Kind::string).string();
}

std::string Fields::required_text(std::string_view name) const {
    std::string value = text(name);
    if (value.empty()) throw net::Refusal(400, "'{}' is required", name);
    return value;
}

bool Fields::flag(std::string_view name) const {
    return typed(name, Value::Kind::boolean).truthy();
}

const expr::Array& Fields::list(std::string_view name) const {
    return typed(name, Value::Kind::array).items();
}

const expr::Object& Fields::object(std::string_view name) const {
    return typed(name, Value::Kind::object).members();
}

Strings Fields::texts(std::string_view name) const {
    Strings strings;
    for (const Value& item : list(name)) {
        if (!item.is_string()) throw net::Refusal(400, "'{}' must hold strings, not {}", name, describe(item.kind()));
        strings.push_back(item.string());
    }
    return strings;
}

StringMap Fields::text_map(std::string_view name) const {
    StringMap strings;
    for (const Value& pair : list(name)) {
        const expr::Array& parts = pair.items();
        if (parts.size() != 2 || !parts[0].is_string() || !parts[1].is_string())
            throw net::Refusal(400, "'{}' must hold pairs of strings", name);
        strings[parts[0].string()] = parts[1].string();
    }
    return strings;
}

net::Response json_response(const Value& body, unsigned status) {
    return {status, {{"Content-Type", "application/json"}}, expr::to_json(body) + "\n"};
}

net::Response page_response(std::string_view name, expr::Array items, std::size_t page_size) {
    const bool has_more = items.size() > page_size;
    if (has_more) items.resize(page_size);
    Value next = has_more ? items.back()["id"] : Value();
    return json_response(expr::Object{{std::string(name), std::move(items)}, {"next", std::move(next)}});
}

}  // namespace ciorch::server
