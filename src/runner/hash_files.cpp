#include "ciorch/runner/hash_files.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/os/file_patterns.hpp"

namespace ciorch::runner {

std::string hash_files(const expr::Array& arguments, const Path& workspace, const Path& home) {
    Strings patterns;
    for (const expr::Value& argument : arguments) patterns.push_back(argument.to_string());
    const bool follows_links = !patterns.empty() && patterns.front() == "--follow-symbolic-links";
    if (follows_links) patterns.erase(patterns.begin());

    Sha256 all;
    bool found_any = false;
    for (const auto& found : os::FilePatterns(patterns, workspace, home).find({.follows_links = follows_links})) {
        if (!os::is_within(found.path, workspace) || !std::filesystem::is_regular_file(found.path)) continue;
        Sha256 one;
        os::read_pieces(value_or_throw(os::open_to_read(found.path)).get(),
                        [&](std::string_view piece) { one.add(piece); });
        all.add(one.finish());
        found_any = true;
    }
    return found_any ? to_hex(all.finish()) : "";
}

}  // namespace ciorch::runner
