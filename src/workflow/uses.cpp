#include "ciorch/workflow/uses.hpp"

#include "ciorch/base/text.hpp"

namespace ciorch::workflow {

Result<Uses> Uses::parse(std::string_view text) {
    constexpr std::string_view docker = "docker://";
    if (text.starts_with(docker)) {
        if (text == docker) return failed("'docker://' names no image");
        return Uses{.kind = Kind::docker, .path = std::string(text.substr(docker.size()))};
    }
    const std::string spelled = replace_all(text, "\\", "/");
    if (spelled.starts_with("./")) return Uses{.kind = Kind::local, .path = spelled.substr(2)};

    const Strings halves = split(spelled, '@');
    Strings segments = split(halves[0], '/');
    std::erase(segments, "");
    if (contains(segments, "..")) return failed("'{}' leads out of its repository", text);
    if (spelled.starts_with("$/")) {
        if (halves.size() > 1) return failed("'{}' takes no @ref: it is read at the running commit", text);
        return Uses{.kind = Kind::self, .path = join({segments.begin() + 1, segments.end()}, "/")};
    }
    if (halves.size() != 2 || halves[1].empty() || segments.size() < 2) {
        return failed("'{}' is not owner/repo[/path]@ref, ./path, $/path or docker://image", text);
    }
    return Uses{Kind::remote, segments[0] + "/" + segments[1], join({segments.begin() + 2, segments.end()}, "/"),
                halves[1]};
}

bool Uses::names(std::string_view action) const {
    return kind == Kind::remote && equals_ignoring_case(path.empty() ? repository : repository + "/" + path, action);
}

}  // namespace ciorch::workflow
