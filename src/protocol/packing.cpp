#include "packing.hpp"

#include <cmath>

namespace ciorch::protocol {

using Kind = expr::Value::Kind;

void Packer::add(const std::string& text) {
    add(text.size());
    bytes += text;
}

void Packer::add(const expr::Value& value) {
    // JSON has such a number as text.
    if (value.kind() == Kind::number && !std::isfinite(value.to_number())) {
        add(expr::Value::from_json(value.json()));
        return;
    }
    add(value.kind());
    switch (value.kind()) {
        case Kind::null: break;
        case Kind::boolean: add(value.truthy()); break;
        case Kind::number: add(value.to_number()); break;
        case Kind::string: add(value.string()); break;
        case Kind::array: add(value.items()); break;
        case Kind::object: add(value.members()); break;
    }
}

void Unpacker::expect_end() const {
    if (!rest_.empty()) refuse();
}

void Unpacker::fill(bool& truth) {
    truth = take<char>() != 0;
}

/// Invalid UTF-8 is replaced here, or a secret could change later, in some JSON, and then no longer match its mask.
void Unpacker::fill(std::string& text) {
    text = take_bytes(take<std::size_t>());
    if (!is_ascii(text)) text = json::read<std::string>(json::write(text));
}

void Unpacker::fill(StringMap& map) {
    for (auto count = take<std::size_t>(); count > 0; --count) map.insert(take<std::pair<std::string, std::string>>());
}

void Unpacker::fill(expr::Value& value) {
    switch (static_cast<Kind>(take<std::underlying_type_t<Kind>>())) {
        case Kind::null: return;
        case Kind::boolean: value = take<bool>(); return;
        case Kind::number: value = take<double>(); return;
        case Kind::string: value = take<std::string>(); return;
        case Kind::array: value = take<expr::Array>(); return;
        case Kind::object: {
            auto count = take<std::size_t>();
            expr::Object object(expr::Object(), std::min(count, rest_.size()));
            for (; count > 0; --count) {
                auto [name, member] = take<expr::Object::Member>();
                object.set(name, std::move(member));
            }
            value = std::move(object);
            return;
        }
    }
    refuse();
}

std::string_view Unpacker::take_bytes(std::size_t size) {
    if (size > rest_.size()) refuse();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
}

void Unpacker::refuse() {
    throw Error("received a message that is damaged, or from another build of ciorch");
}

}  // namespace ciorch::protocol
