#include "ciorch/os/platform.hpp"

#include <algorithm>

namespace ciorch::os {

void set_variable(StringMap& variables, const std::string& name, std::string value) {
    const auto is_same = [&](const auto& each) { return equals_ignoring_case(each.first, name); };
    const auto other = is_windows ? std::ranges::find_if(variables, is_same) : variables.end();
    variables[other == variables.end() ? name : other->first] = std::move(value);
}

void require_linux(std::string_view what) {
    if (!has_linux_features()) throw Error("{} needs Linux", what);
}

Strings split_path(std::string_view list) {
    return split(list, path_separator.front());
}

}  // namespace ciorch::os
