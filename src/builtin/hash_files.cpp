#include "ciorch/builtin/hash_files.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/os/file_patterns.hpp"
#include "ciorch/os/trees.hpp"

namespace ciorch::builtin {

std::string hash_files(const expr::Array& arguments, const Path& workspace, const Path& home) {
    Strings patterns;
    for (const expr::Value& argument : arguments) patterns.push_back(argument.to_string());
    const bool follows_links = !patterns.empty() && patterns.front() == "--follow-symbolic-links";
    if (follows_links) patterns.erase(patterns.begin());

    Sha256 all;
    bool found_any = false;
    for (const auto& found : os::FilePatterns(patterns, workspace, home).find({.follows_links = follows_links})) {
        if (!os::is_within(found.path, workspace) || !std::filesystem::is_regular_file(found.path)) continue;
        all.add(os::sha256_of(value_or_throw(os::open_to_read(found.path)).get()));
        found_any = true;
    }
    return found_any ? to_hex(all.finish()) : "";
}

}  // namespace ciorch::builtin
