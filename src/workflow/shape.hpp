#pragma once

// A small language for what a YAML file may hold, and the check of a tree against it.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ciorch/expr/expression.hpp"

#include "yaml.hpp"

namespace ciorch::workflow {

struct Field;

struct Shape {
    bool takes_null = false;
    bool takes_boolean = false;
    bool takes_number = false;
    /// Other scalars pass as their text.
    bool takes_text = false;
    bool takes_empty_text = false;
    bool takes_anything = false;
    bool takes_mapping = false;
    /// When not empty, the only texts that pass.
    Strings choices;
    /// Set when a list passes.
    std::shared_ptr<const Shape> item;
    std::vector<Field> fields;
    /// Set when a mapping takes keys that are not among the fields.
    std::shared_ptr<const Shape> other_values;
    /// Whether keys that are neither are passed over.
    bool ignores_other_keys = false;

    /// The contexts and job-dependent functions that expressions may use, here and below. Unset: as above.
    std::optional<Strings> available;
    /// Text is an expression even without `${{ }}`.
    bool is_condition = false;
    /// Expression results become code.
    bool is_script = false;
    /// When not empty, any value is an error with this message.
    std::string refusal;
};

struct Field {
    std::string key;
    Shape shape;
    bool required = false;
};

namespace shapes {

Shape nothing();
Shape boolean();
Shape number();
Shape text();
Shape nonempty();
Shape anything();
Shape one_of(Strings choices);
Shape list_of(Shape item);
Shape one_or_list_of(const Shape& item);
Shape map_of(Shape values);
Shape record(std::vector<Field> fields);
Shape with_expressions(Strings available, Shape shape);
Shape condition(Strings available);
Shape refused(std::string message);

}  // namespace shapes

/// Takes what either takes. Two records give one with the fields of both. They must not both take lists.
Shape operator|(Shape a, const Shape& b);

/// A valid expression that check_shape() came across.
struct ExpressionSite {
    Position position;
    /// The keys from the root, without list indices.
    const Strings& keys;
    const expr::Mentions& mentions;
    bool is_script = false;
};

/// Reports every mismatch and invalid expression.
void check_shape(const YamlNode& root, const Shape& shape, Diagnostics& diagnostics,
                 const std::function<void(const ExpressionSite&)>& on_expression);

}  // namespace ciorch::workflow
