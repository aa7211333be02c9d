#include "ciorch/base/json.hpp"

#include <cmath>
#include <ranges>

#include "ciorch/base/text.hpp"

namespace ciorch::json {
namespace {

/// Values are walked by recursion, so their depth is bounded where they come in.
constexpr std::size_t deepest_json = 256;

/// The library's own builder has no limit of depth, and takes quadratic time for an ordered object of many members.
class Builder final : public Json::json_sax_t {
public:
    bool null() override { return add(nullptr); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(number_integer_t value) override { return add(value); }
    bool number_unsigned(number_unsigned_t value) override { return add(value); }
    bool number_float(number_float_t value, const string_t& /*spelling*/) override { return add(value); }
    bool string(string_t& value) override { return add(value); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return open(); }
    bool start_array(std::size_t /*size*/) override { return open(); }

    bool key(string_t& name) override {
        keys_.push_back(name);
        return true;
    }

    bool end_array() override {
        const auto first = values_.begin() + starts_.back();
        return close(Json::array_t(std::move_iterator(first), std::move_iterator(values_.end())));
    }

    bool end_object() override {
        const std::ptrdiff_t count = std::ssize(values_) - starts_.back();
        Json::object_t object;
        object.reserve(count);
        for (std::ptrdiff_t back = count; back > 0; --back)
            object.emplace_back(std::move(keys_.end()[-back]), std::move(values_.end()[-back]));
        keys_.resize(keys_.size() - count);
        return close(std::move(object));
    }

    bool parse_error(std::size_t /*offset*/, const std::string& /*token*/, const Json::exception& error) override {
        const std::string_view message = error.what();
        problem_ = abbreviate(message.substr(message.find("] ") + 2), 200);
        return false;
    }

    Result<Json> take() {
        if (!problem_.empty()) return std::unexpected(problem_);
        return std::move(values_.back());
    }

private:
    bool add(Json value) {
        values_.push_back(std::move(value));
        return true;
    }

    bool open() {
        starts_.push_back(std::ssize(values_));
        if (starts_.size() > deepest_json) problem_ = fmt::format("nested more than {} levels deep", deepest_json);
        return problem_.empty();
    }

    bool close(Json container) {
        values_.resize(starts_.back());
        starts_.pop_back();
        return add(std::move(container));
    }

    /// The contents of all open containers, and where those of each start.
    Json::array_t values_;
    Strings keys_;
    std::vector<std::ptrdiff_t> starts_;
    std::string problem_;
};

}  // namespace

Result<Json> parse(std::string_view text) {
    Builder builder;
    Json::sax_parse(text, &builder, Json::input_format_t::json, true, true);
    return builder.take();
}

std::string dump(const Json& value, int indent) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& member(const Json& object, std::string_view name) {
    static const Json null;
    if (!object.is_object()) return null;
    for (const auto& [key, value] : std::views::reverse(object.get_ref<const Json::object_t&>())) {
        if (key == name) return value;
    }
    return null;
}

std::string text(const Json& value) {
    if (value.is_null()) return {};
    return value.is_string() ? value.get<std::string>() : dump(value);
}

std::string text(const Json& object, std::string_view name) {
    return text(member(object, name));
}

Json from_number(double number) {
    constexpr double largest_exact = 9007199254740992.0;
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
    if (number == std::trunc(number) && std::abs(number) <= largest_exact) return static_cast<std::int64_t>(number);
    return number;
}

double to_number(const Json& value) {
    if (value.is_number()) return value.get<double>();
    if (value.is_null()) return 0;
    if (text(value) == "Infinity") return std::numeric_limits<double>::infinity();
    if (text(value) == "-Infinity") return -std::numeric_limits<double>::infinity();
    return std::numeric_limits<double>::quiet_NaN();
}

}  // namespace ciorch::json
