#include "ciorch/workflow/template.hpp"

#include <cmath>

namespace ciorch::workflow {
namespace {

using expr::Value;

Value evaluate_expression(std::string_view text, const expr::Scope& scope) {
    try {
        return value_or_throw(expr::Expression::parse(text)).evaluate(scope);
    } catch (const Error& error) {
        throw Error("in '{}': {}", abbreviate(trim(text), 100), error.what());
    }
}

Value evaluate_string(std::string_view text, const expr::Scope& scope) {
    const auto segments = value_or_throw(expr::split_segments(text));
    if (segments.size() == 1 && segments[0].is_expression) return evaluate_expression(segments[0].text, scope);
    std::string result;
    for (const auto& segment : segments) {
        result += segment.is_expression ? evaluate_expression(segment.text, scope).to_string() : segment.text;
    }
    return result;
}

Value evaluate_value(const Value& source, const expr::Scope& scope);

Value evaluate_list(const expr::Array& source, const expr::Scope& scope) {
    expr::Array items;
    for (const Value& item : source) {
        Value value = evaluate_value(item, scope);
        if (item.is_string() && value.is_array()) {
            items.insert(items.end(), value.items().begin(), value.items().end());
        } else {
            items.push_back(std::move(value));
        }
    }
    return items;
}

Value evaluate_mapping(const expr::Object& source, const expr::Scope& scope) {
    expr::Object members;
    const auto add = [&](const std::string& key, Value value) {
        if (members.find(key) != nullptr) throw Error("'{}' is defined twice", key);
        members.set(key, std::move(value));
    };
    for (const auto& [key, item] : source) {
        Value value = evaluate_value(item, scope);
        if (!is_insert_key(key)) {
            add(has_expression(key) ? evaluate_string(key, scope).to_string() : key, std::move(value));
        } else if (value.is_object()) {
            for (const auto& member : value.members()) add(member.first, member.second);
        } else {
            throw Error("'insert' takes a mapping, not {}", describe(value.kind()));
        }
    }
    return members;
}

Value evaluate_value(const Value& source, const expr::Scope& scope) {
    if (source.is_array()) return evaluate_list(source.items(), scope);
    if (source.is_object()) return evaluate_mapping(source.members(), scope);
    return has_expression(source.string()) ? evaluate_string(source.string(), scope) : source;
}

template <class Visitor>
void for_each_text(const Value& value, const Visitor& visit) {
    if (value.is_string()) visit(value.string());
    for (const Value& item : value.items()) for_each_text(item, visit);
    for (const auto& [key, item] : value.members()) {
        visit(key);
        for_each_text(item, visit);
    }
}

void collect_text(std::string_view text, expr::Mentions& mentions) {
    if (!has_expression(text) || is_insert_key(text)) return;
    for (const auto& segment : expr::split_segments(text).value_or(std::vector<expr::Segment>())) {
        if (!segment.is_expression) continue;
        if (const auto expression = expr::Expression::parse(segment.text)) expression->collect(mentions);
    }
}

[[noreturn]] void reject(Position position, std::string_view wanted, const Value& found) {
    throw Error("line {}: expected {}, found {}", position.line, wanted,
                found.is_scalar() ? fmt::format("'{}'", found.to_string()) : std::string(describe(found.kind())));
}

/// Puts the line before the message of an Error.
template <class Evaluate>
Value at_line(Position position, const Evaluate& evaluate) {
    try {
        return evaluate();
    } catch (const Error& error) {
        throw Error("line {}: {}", position.line, error.what());
    }
}

bool is_nothing(const Value& value) {
    return value.is_scalar() && value.to_string().empty();
}

}  // namespace

bool has_expression(std::string_view text) {
    return text.contains("${{");
}

bool is_insert_key(std::string_view key) {
    return key.starts_with("${{") && key.ends_with("}}") && trim(key.substr(3, key.size() - 5)) == "insert";
}

bool Template::is_constant() const {
    bool constant = true;
    for_each_text(source, [&](std::string_view text) { constant = constant && !has_expression(text); });
    return constant;
}

void Template::collect(expr::Mentions& mentions) const {
    for_each_text(source, [&](std::string_view text) { collect_text(text, mentions); });
}

Value Template::evaluate(const expr::Scope& scope) const {
    return at_line(position, [&] { return evaluate_value(source, scope); });
}

std::string Template::text(const expr::Scope& scope) const {
    const Value value = evaluate(scope);
    if (!value.is_scalar()) reject(position, "text", value);
    return value.to_string();
}

std::optional<bool> Template::boolean(const expr::Scope& scope) const {
    return boolean_of(evaluate(scope), position);
}

std::optional<double> Template::number(const expr::Scope& scope) const {
    return number_of(evaluate(scope), position);
}

std::optional<bool> boolean_of(const Value& value, Position position) {
    if (is_nothing(value)) return std::nullopt;
    const std::string word = fold_case(value.to_string());
    if (word != "TRUE" && word != "FALSE") reject(position, "true or false", value);
    return word == "TRUE";
}

std::optional<double> number_of(const Value& value, Position position) {
    if (is_nothing(value)) return std::nullopt;
    if (value.kind() == Value::Kind::boolean || std::isnan(value.to_number())) reject(position, "a number", value);
    return value.to_number();
}

Pairs Template::pairs(const expr::Scope& scope) const {
    const Value mapping = evaluate(scope);
    if (!mapping.is_object() && !is_nothing(mapping)) reject(position, "a mapping", mapping);
    Pairs result;
    for (const auto& [key, value] : mapping.members()) {
        if (!value.is_scalar()) reject(position, fmt::format("text for '{}'", key), value);
        result.emplace_back(key, value.to_string());
    }
    return result;
}

void Condition::collect(expr::Mentions& mentions) const {
    if (has_expression(source)) {
        collect_text(source, mentions);
    } else if (const auto expression = trim(source).empty() ? failed("") : expr::Expression::parse(source)) {
        expression->collect(mentions);
    }
}

bool Condition::holds(const expr::Scope& scope) const {
    expr::Mentions mentions;
    collect(mentions);
    if (!mentions.has_status_function() && !scope.call("success", {}).truthy()) return false;
    if (trim(source).empty()) return true;
    const auto evaluate = has_expression(source) ? evaluate_string : evaluate_expression;
    return at_line(position, [&] { return evaluate(source, scope); }).truthy();
}

std::function<bool(const expr::Scope&)> Condition::compile() const {
    const auto segments = value_or_throw(expr::split_segments(source));
    std::optional<expr::Expression> whole;
    if (segments.size() == 1) whole = value_or_throw(expr::Expression::parse(segments.front().text));
    return [this, whole](const expr::Scope& scope) {
        return at_line(position, [&] { return whole ? whole->evaluate(scope) : evaluate_string(source, scope); })
            .truthy();
    };
}

}  // namespace ciorch::workflow
