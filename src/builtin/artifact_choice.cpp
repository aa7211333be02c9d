#include "artifact_choice.hpp"

#include "name_pattern.hpp"

namespace ciorch::builtin {

Artifacts matching(Artifacts artifacts, std::string_view pattern) {
    NamePattern compiled(pattern);
    std::erase_if(artifacts, [&](const protocol::Artifact& artifact) { return !compiled.matches(artifact.name); });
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
