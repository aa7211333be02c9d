#pragma once

#include <string_view>
#include <vector>

#include "ciorch/base/glob.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::os {

struct SearchOptions {
    /// Whether a folder that matches stands for all that is in it.
    bool implies_descendants = true;
    bool follows_links = true;
    bool includes_hidden = true;
    /// Links that lead nowhere, pipes, sockets and devices.
    bool includes_oddities = false;
};

struct FoundPath {
    Path path;
    bool is_folder = false;
};

/// Lines of file patterns, as `hashFiles`, caches and artifacts take them: `!` excludes, the last line that matches
/// decides, `~` is the home folder, a trailing `/` matches only folders, and `#` starts a comment line.
class FilePatterns {
public:
    /// Relative patterns start at `base`. Throws Error.
    FilePatterns(const Strings& lines, const Path& base, const Path& home);

    /// For each including pattern, its part before the first wildcard, unless that lies in another's.
    const std::vector<Path>& roots() const { return roots_; }
    /// Depth first, by name. Throws Error for a folder that cannot be read.
    std::vector<FoundPath> find(SearchOptions options) const;

private:
    struct Segment {
        std::string literal;
        /// Set unless the segment is literal or `**`.
        std::optional<Glob> glob;
        bool spans_folders = false;
    };
    struct Pattern {
        std::vector<Segment> segments;
        bool excludes = false;
        bool only_folders = false;

        void extend(const std::string& name);
    };
    class Search;

    void add(std::string_view line, const Path& base, const Path& home);

    std::vector<Pattern> patterns_;
    std::vector<Path> roots_;
};

}  // namespace ciorch::os
