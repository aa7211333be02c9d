#include "artifact_choice.hpp"

#include <algorithm>

#include "ciorch/base/glob.hpp"

namespace ciorch::builtin {
namespace {

constexpr std::size_t most_alternatives = 10'000;

void expand_braces(const std::string& pattern, std::vector<Glob>& globs) {
    if (globs.size() > most_alternatives) throw Error("the pattern has more than {} alternatives", most_alternatives);
    const auto close = pattern.find('}');
    const auto open = pattern.rfind('{', close);
    if (close == std::string::npos || open == std::string::npos) {
        globs.push_back(value_or_throw(Glob::compile(pattern, Glob::Dialect::path)));
        return;
    }
    for (const auto& choice : split(std::string_view(pattern).substr(open + 1, close - open - 1), ',')) {
        expand_braces(pattern.substr(0, open) + choice + pattern.substr(close + 1), globs);
    }
}

std::string groups_as_braces(std::string pattern) {
    for (auto open = pattern.rfind('('); open != std::string::npos && open > 0; open = pattern.rfind('(', open - 1)) {
        const auto close = pattern.find(')', open);
        const char kind = pattern[open - 1];
        if (close == std::string::npos || !std::string_view("@?!+*").contains(kind)) continue;
        if (kind != '@' && kind != '?') throw Error("'{}(...)' is not supported inside an artifact pattern", kind);
        const std::string choices = replace_all(pattern.substr(open + 1, close - open - 1), "|", ",");
        pattern.replace(open - 1, close - open + 2, fmt::format("{{{}{}}}", choices, kind == '?' ? "," : ""));
    }
    return pattern;
}

}  // namespace

Artifacts matching(Artifacts artifacts, std::string_view pattern) {
    const bool negated = pattern.starts_with('!');
    if (negated) pattern.remove_prefix(1);
    std::vector<Glob> globs;
    expand_braces(groups_as_braces((negated && pattern.starts_with('(') ? "@" : "") + std::string(pattern)), globs);
    std::erase_if(artifacts, [&](const protocol::Artifact& artifact) {
        return std::ranges::any_of(globs, [&](const Glob& glob) { return glob.matches(artifact.name); }) == negated;
    });
    return artifacts;
}

Strings names_of(const Artifacts& artifacts) {
    Strings names;
    for (const auto& artifact : artifacts) {
        if (!contains(names, artifact.name)) names.push_back(artifact.name);
    }
    return names;
}

}  // namespace ciorch::builtin
