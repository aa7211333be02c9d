#pragma once

#include <string_view>
#include <vector>

#include "ciorch/base/regex.hpp"

namespace ciorch::builtin {

/// A pattern of the npm package minimatch, for names without a slash: `*`, `?` and `[a-z]`, the braces `{a,b}` and
/// `{1..9}`, the groups `@(a|b)`, `?()`, `*()`, `+()` and `!()`, and `!` at the start. No wildcard matches a leading
/// dot. All of it throws Error.
class NamePattern {
public:
    explicit NamePattern(std::string_view pattern);

    bool matches(std::string_view name);

private:
    bool is_negated_ = false;
    std::vector<Regex> alternatives_;
};

}  // namespace ciorch::builtin
