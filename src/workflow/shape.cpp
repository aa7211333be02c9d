#include "shape.hpp"

namespace ciorch::workflow {

Shape shapes::nothing() {
    return {.takes_null = true};
}

Shape shapes::boolean() {
    return {.takes_boolean = true};
}

Shape shapes::number() {
    return {.takes_number = true};
}

Shape shapes::text() {
    return {.takes_text = true, .takes_empty_text = true};
}

Shape shapes::nonempty() {
    return {.takes_text = true};
}

Shape shapes::anything() {
    return {.takes_anything = true};
}

Shape shapes::one_of(Strings choices) {
    return {.takes_text = true, .choices = std::move(choices)};
}

Shape shapes::list_of(Shape item) {
    return {.item = std::make_shared<const Shape>(std::move(item))};
}

Shape shapes::one_or_list_of(const Shape& item) {
    return item | list_of(item);
}

Shape shapes::map_of(Shape values) {
    return {.takes_mapping = true, .other_values = std::make_shared<const Shape>(std::move(values))};
}

Shape shapes::record(std::vector<Field> fields) {
    return {.takes_mapping = true, .fields = std::move(fields)};
}

Shape shapes::with_expressions(Strings available, Shape shape) {
    shape.available = std::move(available);
    return shape;
}

Shape shapes::condition(Strings available) {
    available.insert(available.end(), {"always", "cancelled", "failure", "success"});
    Shape shape = with_expressions(std::move(available), text());
    shape.is_condition = true;
    return shape;
}

Shape shapes::refused(std::string message) {
    return {.refusal = std::move(message)};
}

Shape operator|(Shape a, const Shape& b) {
    a.takes_null |= b.takes_null;
    a.takes_boolean |= b.takes_boolean;
    a.takes_number |= b.takes_number;
    a.takes_text |= b.takes_text;
    a.takes_empty_text |= b.takes_empty_text;
    a.takes_mapping |= b.takes_mapping;
    a.ignores_other_keys |= b.ignores_other_keys;
    a.choices.insert(a.choices.end(), b.choices.begin(), b.choices.end());
    a.fields.insert(a.fields.end(), b.fields.begin(), b.fields.end());
    if (b.item) a.item = b.item;
    if (b.other_values) a.other_values = b.other_values;
    if (!b.refusal.empty()) a.refusal = b.refusal;
    return a;
}

}  // namespace ciorch::workflow
