#include "ciorch/expr/json.hpp"

#include <cmath>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/json_codec.hpp"

namespace ciorch::expr {
namespace {

class JsonWriter {
public:
    explicit JsonWriter(JsonStyle style) : style_(style) {}

    void write(const Value& value, std::size_t depth) {
        switch (value.kind()) {
            case Value::Kind::null: text += "null"; break;
            case Value::Kind::boolean: text += value.to_string(); break;
            case Value::Kind::number: write_number(value); break;
            case Value::Kind::string: write_string(value.string()); break;
            default: write_container(value, depth);
        }
    }

    std::string text;

private:
    void write_number(const Value& value) {
        const double number = value.to_number();
        if (style_ == JsonStyle::expression) {
            text += value.to_string();
        } else if (std::isfinite(number)) {
            text += fmt::format("{}", number == 0 ? 0 : number);
        } else {
            write_string(value.to_string());
        }
    }

    void write_string(std::string_view rest) {
        constexpr std::string_view special = "\"\\\b\f\n\r\t";
        constexpr std::string_view escaped = "\"\\bfnrt";
        const auto is_plain = [](char c) { return c >= ' ' && c < '\x7f' && c != '"' && c != '\\'; };
        text += '"';
        while (!rest.empty()) {
            if (const auto* const end = std::ranges::find_if_not(rest, is_plain); end != rest.begin()) {
                text.append(rest.begin(), end);
                rest = {end, rest.end()};
                continue;
            }
            const Utf8Character next = first_character(rest);
            if (const auto at = special.find(rest[0]); at != std::string_view::npos) {
                text.append(1, '\\').append(1, escaped[at]);
            } else if (next.code < ' ') {
                text += fmt::format("\\u{:04x}", static_cast<unsigned>(next.code));
            } else {
                append_utf8(text, next.valid ? next.code : U'\uFFFD');
            }
            rest.remove_prefix(next.size);
        }
        text += '"';
    }

    void write_container(const Value& value, std::size_t depth) {
        text += value.is_array() ? '[' : '{';
        for (const Value& item : value.items()) {
            start_line(depth + 1);
            write(item, depth + 1);
            text += ',';
        }
        for (const auto& [name, member] : value.members()) {
            start_line(depth + 1);
            write_string(name);
            text += style_ == JsonStyle::compact ? ":" : ": ";
            write(member, depth + 1);
            text += ',';
        }
        if (text.ends_with(',')) {
            text.pop_back();
            start_line(depth);
        }
        text += value.is_array() ? ']' : '}';
    }

    void start_line(std::size_t depth) {
        if (style_ != JsonStyle::compact) text.append(1, '\n').append(2 * depth, ' ');
    }

    JsonStyle style_;
};

}  // namespace

Json Value::json() const {
    switch (kind()) {
        case Kind::null: break;
        case Kind::boolean: return truthy();
        case Kind::number: return json::from_number(to_number());
        case Kind::string: return string();
        case Kind::array: return json::encode(items());
        case Kind::object: {
            Json::object_t object;
            object.reserve(members().size());
            for (const auto& [name, value] : members()) object.emplace_back(name, value.json());
            return object;
        }
    }
    return nullptr;
}

Value Value::from_json(const Json& value) {
    if (value.is_string()) return value.get_ref<const std::string&>();
    if (value.is_boolean()) return value.get<bool>();
    if (value.is_number()) return value.get<double>();
    if (value.is_array()) return json::decode<Array>(value);
    if (!value.is_object()) return {};
    Object object(Object(), value.size());
    for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) object.set(name, from_json(member));
    return object;
}

Result<Value> parse_json(std::string_view text) {
    const Result<Json> parsed = json::parse(text);
    if (!parsed) return std::unexpected(parsed.error());
    return Value::from_json(*parsed);
}

std::string to_json(const Value& value, JsonStyle style) {
    JsonWriter writer(style);
    writer.write(value, 0);
    return std::move(writer.text);
}

}  // namespace ciorch::expr
