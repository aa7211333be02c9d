#include "ciorch/expr/value.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include <fmt/core.h>

namespace ciorch::expr {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

std::string format_number(double number) {
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
    return number == 0 ? "0" : fmt::format("{:.15G}", number);
}

double parse_in_base(std::string_view digits, int base) {
    std::uint64_t number = 0;
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number, base);
    return problem == std::errc() && end == digits.end() ? static_cast<double>(number) : not_a_number;
}

}  // namespace

Value::Value() = default;
Value::Value(bool boolean) : data_(boolean) {}
Value::Value(double number) : data_(number) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(std::string_view text) : data_(std::string(text)) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(Array items) : data_(std::make_shared<const Array>(std::move(items))) {}
Value::Value(Object members) : data_(std::make_shared<const Object>(std::move(members))) {}
Value::Value(std::shared_ptr<const Object> members) : data_(std::move(members)) {}
Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

const std::string& Value::string() const {
    static const std::string none;
    return is_string() ? std::get<std::string>(data_) : none;
}

const Array& Value::items() const {
    static const Array none;
    return is_array() ? *std::get<std::shared_ptr<const Array>>(data_) : none;
}

const Object& Value::members() const {
    static const Object none;
    return is_object() ? *std::get<std::shared_ptr<const Object>>(data_) : none;
}

const Value& Value::operator[](std::string_view key) const {
    static const Value none;
    const Value* member = members().find(key);
    return member == nullptr ? none : *member;
}

bool Value::truthy() const {
    if (is_string()) return !string().empty();
    if (!is_scalar()) return true;
    const double number = to_number();
    return number != 0 && !std::isnan(number);
}

double Value::to_number() const {
    switch (kind()) {
        case Kind::null: return 0;
        case Kind::boolean: return std::get<bool>(data_) ? 1 : 0;
        case Kind::number: return std::get<double>(data_);
        case Kind::string: return parse_number(string());
        default: return not_a_number;
    }
}

std::string Value::to_string() const {
    switch (kind()) {
        case Kind::boolean: return truthy() ? "true" : "false";
        case Kind::number: return format_number(to_number());
        case Kind::array: return "Array";
        case Kind::object: return "Object";
        default: return string();
    }
}

Object::Object() = default;
Object::Object(const Object&) = default;
Object::Object(Object&&) noexcept = default;
Object& Object::operator=(const Object&) = default;
Object& Object::operator=(Object&&) noexcept = default;
Object::~Object() = default;

Object::Object(std::initializer_list<Member> members) {
    members_.reserve(members.size());
    for (const auto& [key, value] : members) set(key, value);
}

Object::Object(const StringMap& strings) {
    for (const auto& [key, text] : strings) set(key, text);
}

Object::Object(const Object& other, std::size_t more) : index_(other.index_), case_sensitive_(other.case_sensitive_) {
    members_.reserve(other.size() + more);
    members_ = other.members_;
}

Object Object::case_sensitive() {
    Object object;
    object.case_sensitive_ = true;
    return object;
}

std::string Object::index_key(std::string_view key) const {
    return case_sensitive_ ? std::string(key) : fold_case(key);
}

std::size_t Object::position_of(std::string_view key) const {
    if (!index_.empty()) {
        const auto found = index_.find(index_key(key));
        return found == index_.end() ? size() : found->second;
    }
    for (std::size_t i = 0; i < size(); ++i) {
        const std::string& name = members_[i].first;
        if (name.size() == key.size() && (case_sensitive_ ? name == key : equals_ignoring_case(name, key))) return i;
    }
    return size();
}

void Object::set(std::string_view key, Value value) {
    constexpr std::size_t most_searched = 48;
    if (const auto position = position_of(key); position < size()) {
        members_[position].second = std::move(value);
        return;
    }
    if (members_.capacity() == 0) members_.reserve(4);
    members_.emplace_back(key, std::move(value));
    if (size() <= most_searched) return;
    for (std::size_t i = index_.size(); i < size(); ++i) index_.emplace(index_key(members_[i].first), i);
}

const Value* Object::find(std::string_view key) const {
    const auto position = position_of(key);
    return position < size() ? &members_[position].second : nullptr;
}

Strings Object::keys() const {
    return map_items(members_, &Member::first);
}

Object with(const Value& object, const Object& members) {
    Object changed(object.members(), members.size());
    for (const auto& [key, value] : members) changed.set(key, value);
    return changed;
}

std::string_view describe(Value::Kind kind) {
    constexpr std::array<std::string_view, 6> names{"nothing",  "a boolean", "a number",
                                                    "a string", "a list",    "a mapping"};
    return names.at(static_cast<std::size_t>(kind));
}

double parse_number(std::string_view text) {
    text = trim(text);
    if (text.empty()) return 0;
    if (text.starts_with("0x")) return parse_in_base(text.substr(2), 16);
    if (text.starts_with("0o")) return parse_in_base(text.substr(2), 8);
    const double sign = text[0] == '-' ? -1 : 1;
    if (text[0] == '-' || text[0] == '+') text.remove_prefix(1);
    if (text == "Infinity") return sign * std::numeric_limits<double>::infinity();
    if (text.find_first_of("0123456789.") != 0) return not_a_number;
    double number = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
    if (problem == std::errc::invalid_argument || end != text.end()) return not_a_number;
    if (problem == std::errc::result_out_of_range) number = std::strtod(std::string(text).c_str(), nullptr);
    return sign * number;
}

bool loosely_equal(const Value& a, const Value& b) {
    if (a.is_string() && b.is_string()) return equals_ignoring_case(a.string(), b.string());
    if (a.is_array() && b.is_array()) return &a.items() == &b.items();
    if (a.is_object() && b.is_object()) return &a.members() == &b.members();
    return a.to_number() == b.to_number();
}

bool loosely_less(const Value& a, const Value& b) {
    if (a.is_string() && b.is_string()) return fold_case(a.string()) < fold_case(b.string());
    return a.to_number() < b.to_number();
}

}  // namespace ciorch::expr
