#pragma once

// Copies structs declared with BOOST_DESCRIBE_STRUCT between processes of the same build, as their members in order and
// without names. The values arrive as they would through JSON. The bytes are never stored or sent to another machine.

#include "ciorch/base/json_codec.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::protocol {

class Packer {
public:
    template <class T>
    void add(const T& source) {
        if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
            bytes.append(reinterpret_cast<const char*>(&source), sizeof source);
        } else if constexpr (json::is_instance<T, std::optional> || json::is_instance<T, std::shared_ptr>) {
            add(static_cast<bool>(source));
            if (source) add(*source);
        } else if constexpr (json::is_instance<T, std::pair>) {
            add(source.first);
            add(source.second);
        } else if constexpr (requires { source.begin(); }) {
            add(source.size());
            for (const auto& item : source) add(item);
        } else {
            if constexpr (requires { source.is_set(); }) {
                add(source.is_set());
                if (!source.is_set()) return;
            }
            boost::mp11::mp_for_each<json::Members<T>>([&](auto member) { this->add(source.*member.pointer); });
        }
    }

    void add(const std::string& text);
    void add(const expr::Value& value);

    std::string bytes;
};

/// Throws Error when the bytes do not fit the type. A worker may send any bytes, so a JobEvent must not hold a type
/// that nests, such as expr::Value: it could overflow the stack.
class Unpacker {
public:
    explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

    template <class T>
    T take() {
        T result{};
        fill(result);
        return result;
    }

    void expect_end() const;

private:
    template <class T>
    void fill(T& target) {
        if constexpr (std::is_arithmetic_v<T>) {
            take_bytes(sizeof target).copy(reinterpret_cast<char*>(&target), sizeof target);
        } else if constexpr (std::is_enum_v<T>) {
            target = static_cast<T>(take<std::underlying_type_t<T>>());
            if (boost::describe::enum_to_string(target, nullptr) == nullptr) refuse();
        } else if constexpr (json::is_instance<T, std::optional>) {
            if (take<bool>()) fill(target.emplace());
        } else if constexpr (json::is_instance<T, std::shared_ptr>) {
            using Element = std::remove_const_t<typename T::element_type>;
            if (take<bool>()) target = std::make_shared<Element>(take<Element>());
        } else if constexpr (json::is_instance<T, std::pair>) {
            fill(target.first);
            fill(target.second);
        } else if constexpr (json::is_instance<T, std::vector>) {
            for (auto count = take<std::size_t>(); count > 0; --count) fill(target.emplace_back());
        } else {
            if constexpr (requires { target.is_set(); }) {
                if (!take<bool>()) return;
            }
            boost::mp11::mp_for_each<json::Members<T>>([&](auto member) { this->fill(target.*member.pointer); });
        }
    }

    void fill(bool& truth);
    void fill(std::string& text);
    void fill(StringMap& map);
    void fill(expr::Value& value);
    std::string_view take_bytes(std::size_t size);
    [[noreturn]] static void refuse();

    std::string_view rest_;
};

template <class T>
std::string pack(const T& source) {
    Packer packer;
    packer.add(source);
    return std::move(packer.bytes);
}

template <class T>
T unpack(std::string_view bytes) {
    Unpacker unpacker(bytes);
    T result = unpacker.take<T>();
    unpacker.expect_end();
    return result;
}

}  // namespace ciorch::protocol
