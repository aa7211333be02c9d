#pragma once

// Converts structs declared with BOOST_DESCRIBE_STRUCT to and from JSON. Member and enumerator names are the stored and
// transmitted format: renaming one needs a new version of that format. A missing member keeps its default.

#include <limits>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

#include "ciorch/base/json.hpp"
#include "ciorch/base/path.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::json {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public>;

template <class T>
Json encode(const T& source);
template <class T>
T decode(const Json& value);

template <class T>
Json encode_struct(const T& source) {
    if constexpr (requires { source.is_set(); }) {
        if (!source.is_set()) return nullptr;
    }
    Json::object_t object;
    object.reserve(boost::mp11::mp_size<Members<T>>::value);
    boost::mp11::mp_for_each<Members<T>>([&](auto member) {
        if (Json value = encode(source.*member.pointer); !value.is_null())
            object.emplace_back(member.name, std::move(value));
    });
    return object;
}

template <class T>
Json encode(const T& source) {
    if constexpr (std::is_enum_v<T>) {
        return boost::describe::enum_to_string(source, "");
    } else if constexpr (std::is_floating_point_v<T>) {
        return from_number(source);
    } else if constexpr (std::is_same_v<T, Path>) {
        return source.native();
    } else if constexpr (std::is_same_v<T, Json> || std::is_integral_v<T> ||
                         std::is_convertible_v<const T&, std::string_view>) {
        return source;
    } else if constexpr (requires { source.json(); }) {
        return source.json();
    } else if constexpr (is_instance<T, std::optional> || is_instance<T, std::shared_ptr>) {
        return source ? encode(*source) : Json();
    } else if constexpr (is_instance<T, std::pair>) {
        return Json::array({encode(source.first), encode(source.second)});
    } else if constexpr (is_instance<T, std::vector> || std::is_same_v<T, StringMap>) {
        Json::array_t items;
        items.reserve(source.size());
        for (const auto& item : source) items.push_back(encode(item));
        return items;
    } else {
        return encode_struct(source);
    }
}

template <std::integral T>
T decode_integer(const Json& value) {
    using Limits = std::numeric_limits<T>;
    if (value.is_null()) return 0;
    if (value.is_number_unsigned() && std::in_range<T>(value.get<std::uint64_t>())) return value.get<T>();
    const double number = to_number(value);
    // A double cannot hold the largest of 64 bits, and has the next number in its place.
    if (number == static_cast<double>(Limits::max())) return Limits::max();
    if (number >= static_cast<double>(Limits::min()) && number < static_cast<double>(Limits::max()))
        return static_cast<T>(number);
    throw Error("'{}' is not a number from {} to {} in a stored or received record", abbreviate(text(value), 80),
                Limits::min(), Limits::max());
}

template <class T>
T decode_enum(const Json& value) {
    T result{};
    if (boost::describe::enum_from_string(text(value).c_str(), result)) return result;
    throw Error("unknown name '{}' in a stored or received record", abbreviate(text(value), 80));
}

template <class T>
T decode_list(const Json& value) {
    T list;
    if (!value.is_array()) return list;
    if constexpr (std::is_same_v<T, StringMap>) {
        for (const Json& pair : value) list.insert(decode<std::pair<std::string, std::string>>(pair));
    } else {
        list.reserve(value.size());
        for (const Json& item : value) list.push_back(decode<typename T::value_type>(item));
    }
    return list;
}

/// Throws Error.
template <class T>
T decode(const Json& value) {
    T result{};
    if constexpr (std::is_same_v<T, Json>) {
        result = value;
    } else if constexpr (requires { T::from_json(value); }) {
        result = T::from_json(value);
    } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, Path>) {
        if (value.is_string()) result = value.get_ref<const std::string&>();
    } else if constexpr (std::is_enum_v<T>) {
        result = decode_enum<T>(value);
    } else if constexpr (std::is_same_v<T, bool>) {
        result = value.is_boolean() && value.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
        result = decode_integer<T>(value);
    } else if constexpr (std::is_floating_point_v<T>) {
        result = to_number(value);
    } else if constexpr (is_instance<T, std::optional>) {
        if (!value.is_null()) result = decode<typename T::value_type>(value);
    } else if constexpr (is_instance<T, std::shared_ptr>) {
        using Element = std::remove_const_t<typename T::element_type>;
        result = std::make_shared<Element>(decode<Element>(value));
    } else if constexpr (is_instance<T, std::pair>) {
        if (!value.is_array() || value.size() != 2) throw Error("a pair is malformed in a stored or received record");
        result = {decode<typename T::first_type>(value[0]), decode<typename T::second_type>(value[1])};
    } else if constexpr (is_instance<T, std::vector> || std::is_same_v<T, StringMap>) {
        result = decode_list<T>(value);
    } else {
        boost::mp11::mp_for_each<Members<T>>([&](auto each) {
            using Member = std::remove_reference_t<decltype(result.*each.pointer)>;
            if (const Json& found = member(value, each.name); !found.is_null())
                result.*each.pointer = decode<Member>(found);
        });
    }
    return result;
}

template <class T>
std::string write(const T& source) {
    return dump(encode(source));
}

/// Throws Error.
template <class T>
T read(std::string_view text) {
    return decode<T>(value_or_throw(parse(text)));
}

/// Empty for a text that is not a JSON object, such as that of a damaged file.
template <class T>
std::optional<T> try_read(std::string_view text) {
    const Result<Json> value = parse(text);
    return value && value->is_object() ? std::optional(decode<T>(*value)) : std::nullopt;
}

}  // namespace ciorch::json
