#include "ciorch/expr/json.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

#include "ciorch/base/encoding.hpp"

namespace ciorch::expr {
namespace {

/// Values are walked and destroyed by recursion, so their depth is bounded where they come in.
constexpr std::size_t deepest_json = 256;

class ValueBuilder final : public nlohmann::json::json_sax_t {
public:
    bool null() override { return add({}); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(number_integer_t value) override { return add(value); }
    bool number_unsigned(number_unsigned_t value) override { return add(value); }
    bool number_float(number_float_t value, const string_t& /*spelling*/) override { return add(value); }
    bool string(string_t& value) override { return add(value); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return open(true); }
    bool start_array(std::size_t /*size*/) override { return open(false); }
    bool end_object() override { return close(std::move(open_.back().members)); }
    bool end_array() override { return close(std::move(open_.back().items)); }

    bool key(string_t& name) override {
        open_.back().key = name;
        return true;
    }

    bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                     const nlohmann::json::exception& error) override {
        const std::string_view message = error.what();
        result = failed("{}", abbreviate(message.substr(message.find("] ") + 2), 200));
        return false;
    }

    Result<Value> result;

private:
    struct Container {
        bool is_object = false;
        Array items;
        Object members;
        std::string key;
    };

    bool add(Value value) {
        if (open_.empty()) {
            result = std::move(value);
        } else if (open_.back().is_object) {
            open_.back().members.set(open_.back().key, std::move(value));
        } else {
            open_.back().items.push_back(std::move(value));
        }
        return true;
    }

    bool open(bool is_object) {
        open_.push_back({is_object});
        if (open_.size() > deepest_json) result = failed("nested more than {} levels deep", deepest_json);
        return result.has_value();
    }

    bool close(Value value) {
        open_.pop_back();
        return add(std::move(value));
    }

    std::vector<Container> open_;
};

class JsonWriter {
public:
    explicit JsonWriter(JsonStyle style) : style_(style) {}

    void write(const Value& value, std::size_t depth) {
        switch (value.kind()) {
            case Value::Kind::null: text += "null"; break;
            case Value::Kind::boolean: text += value.to_string(); break;
            case Value::Kind::number: write_number(value); break;
            case Value::Kind::string: write_string(value.string()); break;
            case Value::Kind::array: write_array(value.items(), depth); break;
            case Value::Kind::object: write_object(value.members(), depth); break;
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

    void write_array(const Array& items, std::size_t depth) {
        text += '[';
        for (const auto& item : items) {
            start_entry(&item == &items.front(), depth + 1);
            write(item, depth + 1);
        }
        if (!items.empty()) start_line(depth);
        text += ']';
    }

    void write_object(const Object& members, std::size_t depth) {
        text += '{';
        for (const auto& member : members) {
            start_entry(&member == &*members.begin(), depth + 1);
            write_string(member.first);
            text += style_ == JsonStyle::compact ? ":" : ": ";
            write(member.second, depth + 1);
        }
        if (!members.empty()) start_line(depth);
        text += '}';
    }

    void start_entry(bool first, std::size_t depth) {
        if (!first) text += ',';
        start_line(depth);
    }

    void start_line(std::size_t depth) {
        if (style_ != JsonStyle::compact) text.append(1, '\n').append(2 * depth, ' ');
    }

    JsonStyle style_;
};

}  // namespace

Result<Value> parse_json(std::string_view text) {
    ValueBuilder builder;
    nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, true, true);
    return std::move(builder.result);
}

std::string to_json(const Value& value, JsonStyle style) {
    JsonWriter writer(style);
    writer.write(value, 0);
    return std::move(writer.text);
}

}  // namespace ciorch::expr
