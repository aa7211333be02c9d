#include <algorithm>

#include "ciorch/workflow/template.hpp"

#include "shape.hpp"

namespace ciorch::workflow {
namespace {

std::string describe_shape(const Shape& shape) {
    Strings kinds;
    if (shape.takes_boolean) kinds.emplace_back("true or false");
    if (shape.takes_number) kinds.emplace_back("a number");
    if (shape.takes_text) kinds.push_back(shape.choices.size() == 1 ? "'" + shape.choices[0] + "'" : "text");
    if (shape.item) kinds.emplace_back("a list");
    if (shape.takes_mapping) kinds.emplace_back("a mapping");
    return kinds.empty() ? "empty" : join(kinds, " or ");
}

class ShapeChecker {
public:
    ShapeChecker(Diagnostics& diagnostics, const std::function<void(const ExpressionSite&)>& on_expression)
        : diagnostics_(diagnostics), on_expression_(on_expression) {}

    /// `owner` is where a missing key is reported: at the key that holds the node.
    void check(const YamlNode& node, const Shape& shape, const Strings* available, const YamlNode& owner) {
        if (shape.available) available = &*shape.available;
        if (!shape.refusal.empty()) {
            error(owner, shape.refusal);
        } else if (node.is_expression()) {
            check_text_with_expressions(node, shape, available);
        } else if (node.kind == Kind::array && (shape.item || shape.takes_anything)) {
            for (const YamlNode* item : node.items)
                check(*item, shape.item ? *shape.item : anything_, available, *item);
        } else if (node.kind == Kind::object && (shape.takes_mapping || shape.takes_anything)) {
            check_mapping(node, shape, available, owner);
        } else if (node.is_scalar() && shape.is_condition && available != nullptr) {
            if (node.kind == Kind::string && !trim(node.text).empty()) {
                check_expression(node.text, node.position(), shape, *available);
            }
        } else if (!shape.takes_anything) {
            check_plain(node, shape);
        }
    }

private:
    void error(const YamlNode& node, std::string message) { diagnostics_.error(node.position(), std::move(message)); }

    std::string subject() const { return keys_.empty() ? "the file" : "'" + keys_.back() + "'"; }

    void check_plain(const YamlNode& node, const Shape& shape) {
        if ((node.kind == Kind::null && shape.takes_null) || (node.kind == Kind::boolean && shape.takes_boolean) ||
            (node.kind == Kind::number && shape.takes_number)) {
            return;
        }
        const bool empty = node.is_scalar() && (node.kind == Kind::null || node.text.empty());
        if (!node.is_scalar() || !shape.takes_text) {
            const std::string found =
                node.is_scalar() && !empty ? "'" + abbreviate(node.text, 40) + "'" : std::string(describe(node.kind));
            error(node, fmt::format("expected {} in {}, found {}", describe_shape(shape), subject(), found));
        } else if (empty && !shape.takes_empty_text) {
            error(node, fmt::format("a value in {} is empty; expected {}", subject(), describe_shape(shape)));
        } else if (!shape.choices.empty() && !contains(shape.choices, node.text)) {
            error(node,
                  fmt::format("unknown value '{}' in {}{}", node.text, subject(), suggest(node.text, shape.choices)));
        }
    }

    void check_mapping(const YamlNode& node, const Shape& shape, const Strings* available, const YamlNode& owner) {
        bool keys_known = true;
        Strings misspelt;
        for (const auto& [key, value] : node.entries) {
            if (key->is_expression()) {
                keys_known = false;
                check_computed_key(*key, *value, shape, available);
            } else if (const Shape* inner = shape_of(key->text, shape)) {
                if (key->text.empty()) error(*key, fmt::format("a key in {} is empty", subject()));
                keys_.push_back(key->text);
                check(*value, *inner, available, *key);
                keys_.pop_back();
            } else if (!shape.ignores_other_keys) {
                misspelt.push_back(key->text);
                error(*key, fmt::format("unknown key '{}' in {}{}", key->text, subject(),
                                        suggest(key->text, accepted_keys(shape))));
            }
        }
        for (const Field& field : shape.fields) {
            if (!field.required || !keys_known || node.entry(field.key) != nullptr) continue;
            if (did_you_mean(field.key, misspelt).empty())
                error(owner, fmt::format("{} needs '{}'", subject(), field.key));
        }
    }

    static Strings accepted_keys(const Shape& shape) {
        Strings keys;
        for (const Field& field : shape.fields) {
            if (field.shape.refusal.empty()) keys.push_back(field.key);
        }
        return keys;
    }

    const Shape* shape_of(const std::string& key, const Shape& mapping) const {
        const auto field = std::ranges::find(mapping.fields, key, &Field::key);
        if (field != mapping.fields.end()) return &field->shape;
        return mapping.takes_anything ? &anything_ : mapping.other_values.get();
    }

    void check_computed_key(const YamlNode& key, const YamlNode& value, const Shape& shape, const Strings* available) {
        if (is_insert_key(key.text) && available != nullptr) {
            Shape inserted = shape;
            for (Field& field : inserted.fields) field.required = false;
            check(value, inserted, available, key);
        } else {
            check_text_with_expressions(key, anything_, available);
            if (available != nullptr) check(value, anything_, available, key);
        }
    }

    void check_text_with_expressions(const YamlNode& node, const Shape& shape, const Strings* available) {
        std::size_t offset = node.offset;
        const auto next_opening = [&] {
            const auto at = node.document->text().find("${{", offset);
            if (at != std::string_view::npos) offset = at + 1;
            return node.document->position(at == std::string_view::npos ? node.offset : at);
        };
        if (available == nullptr) {
            diagnostics_.error(next_opening(), fmt::format("expressions are not allowed in {}", subject()));
            return;
        }
        const auto segments = expr::split_segments(node.text);
        if (!segments) {
            diagnostics_.error(next_opening(), segments.error());
            return;
        }
        for (const auto& segment : *segments) {
            if (segment.is_expression) check_expression(segment.text, next_opening(), shape, *available);
        }
        if (shape.is_condition && segments->size() > 1) {
            diagnostics_.warning(
                node.position(),
                "text or a line end outside ${{ }} makes this condition a string, which is always true");
        }
    }

    void check_expression(std::string_view text, Position position, const Shape& shape, const Strings& available) {
        const auto expression = expr::Expression::parse(text);
        if (!expression) {
            diagnostics_.error(position, "invalid expression: " + expression.error());
            return;
        }
        expr::Mentions mentions;
        expression->collect(mentions);
        for (const auto& reference : mentions.references) check_context(reference.path[0], position, available);
        for (const auto& call : mentions.calls) {
            if (!contains(available, call.function)) {
                diagnostics_.error(position, fmt::format("{}() is not available in {}", call.function, subject()));
            } else if (call.function != "hashFiles" && call.arguments > 0 && contains(available, "steps")) {
                diagnostics_.error(position, fmt::format("in a step, {}() takes no arguments", call.function));
            }
        }
        on_expression_({position, keys_, mentions, shape.is_script});
    }

    void check_context(const std::string& name, Position position, const Strings& available) {
        static const Strings contexts{"github",  "inputs", "vars",   "needs", "strategy", "matrix",
                                      "secrets", "steps",  "runner", "job",   "env",      "jobs"};
        const bool exists = contains_ignoring_case(contexts, name);
        if (exists && contains_ignoring_case(available, name)) return;
        const Strings usable = filter_items(contexts, [&](const auto& each) { return contains(available, each); });
        const bool wants_where = equals_ignoring_case(name, "matrix") && keys_.size() == 3 && keys_.back() == "if";
        diagnostics_.error(
            position, exists
                          ? fmt::format("the '{}' context is not available in {}, which has: {}{}", name, subject(),
                                        join(usable, ", "),
                                        wants_where ? "; to choose cells, put this condition in 'strategy.where'" : "")
                          : fmt::format("unknown context '{}'{}", name, suggest(name, usable)));
    }

    Diagnostics& diagnostics_;
    const std::function<void(const ExpressionSite&)>& on_expression_;
    const Shape anything_ = shapes::anything();
    Strings keys_;
};

}  // namespace

void check_shape(const YamlNode& root, const Shape& shape, Diagnostics& diagnostics,
                 const std::function<void(const ExpressionSite&)>& on_expression) {
    ShapeChecker(diagnostics, on_expression).check(root, shape, nullptr, root);
}

}  // namespace ciorch::workflow
