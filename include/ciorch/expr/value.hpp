#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "ciorch/base/text.hpp"

namespace ciorch::expr {

class Object;
class Value;
using Array = std::vector<Value>;

/// A JSON value with the conversions of GitHub's expression language. Copies share their arrays and objects.
class Value {
public:
    enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

    Value();
    Value(bool boolean);
    Value(double number);
    template <std::integral Integer>
    Value(Integer number) : Value(static_cast<double>(number)) {}
    Value(std::string text);
    Value(std::string_view text);
    Value(const char* text);
    Value(Array items);
    Value(Object members);
    /// A view of an object that its owner may go on changing.
    explicit Value(std::shared_ptr<const Object> members);

    Value(const Value&);
    Value(Value&&) noexcept;
    Value& operator=(const Value&);
    Value& operator=(Value&&) noexcept;
    ~Value();

    Kind kind() const { return static_cast<Kind>(data_.index()); }
    bool is_null() const { return kind() == Kind::null; }
    bool is_string() const { return kind() == Kind::string; }
    bool is_array() const { return kind() == Kind::array; }
    bool is_object() const { return kind() == Kind::object; }
    bool is_scalar() const { return !is_array() && !is_object(); }

    /// Each of these is empty for a value of another kind.
    const std::string& string() const;
    const Array& items() const;
    const Object& members() const;
    /// Null when there is no such member.
    const Value& operator[](std::string_view key) const;

    bool truthy() const;
    /// NaN when the value does not read as a number.
    double to_number() const;
    std::string to_string() const;

    nlohmann::ordered_json json() const;
    static Value from_json(const nlohmann::ordered_json& value);

private:
    std::variant<std::monostate, bool, double, std::string, std::shared_ptr<const Array>, std::shared_ptr<const Object>>
        data_;
};

/// Members in the order of their insertion. Keys ignore case unless the object was made by case_sensitive().
class Object {
public:
    using Member = std::pair<std::string, Value>;

    Object();
    Object(std::initializer_list<Member> members);
    explicit Object(const StringMap& strings);
    /// A copy with room for `more` members.
    Object(const Object& other, std::size_t more);
    static Object case_sensitive();

    Object(const Object&);
    Object(Object&&) noexcept;
    Object& operator=(const Object&);
    Object& operator=(Object&&) noexcept;
    ~Object();

    /// A key that is already there keeps its place.
    void set(std::string_view key, Value value);
    const Value* find(std::string_view key) const;
    Strings keys() const;

    std::size_t size() const { return members_.size(); }
    bool empty() const { return members_.empty(); }
    auto begin() const { return members_.begin(); }
    auto end() const { return members_.end(); }

private:
    std::size_t position_of(std::string_view key) const;
    std::string index_key(std::string_view key) const;

    std::vector<Member> members_;
    /// Empty while a search through the members is faster.
    std::unordered_map<std::string, std::size_t> index_;
    bool case_sensitive_ = false;
};

/// A copy of the members of `object`, in which these are set.
Object with(const Value& object, const Object& members);

/// "a string", "a list" and so on, in a workflow author's words.
std::string_view describe(Value::Kind kind);
/// Decimal, 0x and 0o forms and Infinity, with blanks around them; 0 for no text, and NaN for anything else.
double parse_number(std::string_view text);
/// The `==` operator: unlike kinds compare as numbers, strings ignore case, arrays and objects by identity.
bool loosely_equal(const Value& a, const Value& b);
/// The `<` operator.
bool loosely_less(const Value& a, const Value& b);

}  // namespace ciorch::expr
