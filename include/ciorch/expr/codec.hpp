#pragma once

// Converts structs declared with BOOST_DESCRIBE_STRUCT to and from values. Member and enumerator names are the stored
// and transmitted format: renaming one needs a new version of that format. A missing member keeps its default.

#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <type_traits>

#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

#include "ciorch/base/error.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::expr {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

template <class T, class Visitor>
void for_each_member(Visitor visitor) {
    boost::mp11::mp_for_each<boost::describe::describe_members<T, boost::describe::mod_public>>(visitor);
}

template <class T>
Value encode(const T& source) {
    if constexpr (std::is_enum_v<T>) {
        return boost::describe::enum_to_string(source, "");
    } else if constexpr (is_instance<T, std::optional> || is_instance<T, std::shared_ptr>) {
        return source ? encode(*source) : Value();
    } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
        return source.native();
    } else if constexpr (std::is_convertible_v<T, Value>) {
        return source;
    } else if constexpr (is_instance<T, std::vector>) {
        Array items;
        items.reserve(source.size());
        for (const auto& item : source) items.push_back(encode(item));
        return items;
    } else if constexpr (is_instance<T, std::pair>) {
        return Array{encode(source.first), encode(source.second)};
    } else if constexpr (std::is_same_v<T, StringMap>) {
        Array pairs;  // not an object, whose keys would ignore case
        for (const auto& [key, text] : source) pairs.emplace_back(Array{key, text});
        return pairs;
    } else {
        if constexpr (requires { source.is_set(); }) {
            if (!source.is_set()) return {};
        }
        Object members;
        for_each_member<T>([&](auto member) {
            Value value = encode(source.*member.pointer);
            if (!value.is_null()) members.set(member.name, std::move(value));
        });
        return members;
    }
}

template <std::integral T>
T decode_integer(const Value& value) {
    using Limits = std::numeric_limits<T>;
    const double number = value.to_number();
    // A double cannot hold the largest of 64 bits, and has the next number in its place.
    if (number == static_cast<double>(Limits::max())) return Limits::max();
    if (number >= static_cast<double>(Limits::min()) && number < static_cast<double>(Limits::max()))
        return static_cast<T>(number);
    throw Error("'{}' is not a number from {} to {} in a stored or received record", value.to_string(), Limits::min(),
                Limits::max());
}

template <class T>
T decode_enum(const Value& value) {
    T result{};
    if (boost::describe::enum_from_string(value.string().c_str(), result)) return result;
    throw Error("unknown name '{}' in a stored or received record", value.to_string());
}

template <class T>
T decode(const Value& value) {
    T result{};
    if constexpr (std::is_same_v<T, Value>) {
        result = value;
    } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::filesystem::path>) {
        result = value.string();
    } else if constexpr (std::is_enum_v<T>) {
        result = decode_enum<T>(value);
    } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
        result = decode_integer<T>(value);
    } else if constexpr (std::is_arithmetic_v<T>) {
        result = static_cast<T>(value.to_number());
    } else if constexpr (is_instance<T, std::optional>) {
        if (!value.is_null()) result = decode<typename T::value_type>(value);
    } else if constexpr (is_instance<T, std::shared_ptr>) {
        using Element = std::remove_const_t<typename T::element_type>;
        result = std::make_shared<Element>(decode<Element>(value));
    } else if constexpr (is_instance<T, std::vector>) {
        result.reserve(value.items().size());
        for (const auto& item : value.items()) result.push_back(decode<typename T::value_type>(item));
    } else if constexpr (is_instance<T, std::pair>) {
        if (value.items().size() != 2) throw Error("a pair is malformed in a stored or received record");
        result = {decode<typename T::first_type>(value.items()[0]), decode<typename T::second_type>(value.items()[1])};
    } else if constexpr (std::is_same_v<T, StringMap>) {
        for (const auto& pair : value.items()) result.insert(decode<std::pair<std::string, std::string>>(pair));
    } else {
        for_each_member<T>([&](auto member) {
            using Member = std::remove_reference_t<decltype(result.*member.pointer)>;
            if (const Value* found = value.members().find(member.name)) result.*member.pointer = decode<Member>(*found);
        });
    }
    return result;
}

}  // namespace ciorch::expr
