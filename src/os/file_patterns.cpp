#include "ciorch/os/file_patterns.hpp"

#include <algorithm>
#include <set>

#include "ciorch/os/file_status.hpp"

namespace ciorch::os {
namespace {

/// The one name that a segment stands for, as with `a\*` and `a[*]`; empty when it has a wildcard.
std::string literal_of(std::string_view segment) {
    std::string name;
    for (std::size_t i = 0; i < segment.size(); ++i) {
        const char c = segment[i];
        const auto close = c == '[' ? segment.find(']', i + 2) : std::string_view::npos;
        if (c == '*' || c == '?' || (close != std::string_view::npos && close != i + 2)) return {};
        if (close != std::string_view::npos) {
            name += segment[i + 1];
            i = close;
        } else {
            name += c == '\\' && i + 1 < segment.size() ? segment[++i] : c;
        }
    }
    return name;
}

/// On Windows the case of a name does not matter.
std::string for_matching(const std::string& name) {
    return is_windows ? fold_case(name) : name;
}

bool is_same_name(std::string_view one, std::string_view other) {
    return is_windows ? equals_ignoring_case(one, other) : one == other;
}

/// Of an absolute path. On Windows the first is its drive.
Strings names_along(const Path& path) {
    Strings names;
    if (is_windows) names.push_back(path.root_name());
    for (const Path& name : path.lexically_normal().relative_path()) {
        if (!name.empty()) names.push_back(name);
    }
    return names;
}

}  // namespace

class FilePatterns::Search {
public:
    Search(const std::vector<Pattern>& patterns, SearchOptions options) : patterns_(patterns), options_(options) {}

    void start_at(const Path& root) {
        std::vector<Progress> progress(patterns_.size());
        for (std::size_t i = 0; i < progress.size(); ++i) reach(patterns_[i], 0, progress[i].positions);
        for (const std::string& name : names_along(root)) progress = descend(progress, name);
        visit(root, progress);
    }

    std::vector<FoundPath> take() { return std::move(found_); }

private:
    /// How far one pattern has got along a path.
    struct Progress {
        std::set<std::size_t> positions;
        bool matched_above = false;
    };

    static void reach(const Pattern& pattern, std::size_t position, std::set<std::size_t>& positions) {
        positions.insert(position);
        for (; position < pattern.segments.size() && pattern.segments[position].spans_folders; ++position) {
            positions.insert(position + 1);
        }
    }

    std::vector<Progress> descend(const std::vector<Progress>& above, const std::string& name) const {
        std::vector<Progress> below(above.size());
        for (std::size_t i = 0; i < above.size(); ++i) {
            const Pattern& pattern = patterns_[i];
            below[i].matched_above = above[i].matched_above;
            for (const std::size_t position : above[i].positions) {
                if (position == pattern.segments.size()) {
                    below[i].matched_above = options_.implies_descendants;
                } else if (const Segment& segment = pattern.segments[position]; segment.spans_folders) {
                    reach(pattern, position, below[i].positions);
                } else if (segment.glob ? segment.glob->matches(for_matching(name))
                                        : is_same_name(segment.literal, name)) {
                    reach(pattern, position + 1, below[i].positions);
                }
            }
        }
        return below;
    }

    bool matches(const std::vector<Progress>& progress, bool is_folder) const {
        bool matched = false;
        for (std::size_t i = 0; i < progress.size(); ++i) {
            const Pattern& pattern = patterns_[i];
            const bool here =
                progress[i].positions.contains(pattern.segments.size()) && (is_folder || !pattern.only_folders);
            if (here || progress[i].matched_above) matched = !pattern.excludes;
        }
        return matched;
    }

    bool may_match_below(const std::vector<Progress>& progress) const {
        for (std::size_t i = 0; i < progress.size(); ++i) {
            if (patterns_[i].excludes) continue;
            const auto& positions = progress[i].positions;
            if (progress[i].matched_above) return true;
            if (!positions.empty() &&
                (options_.implies_descendants || *positions.begin() < patterns_[i].segments.size())) {
                return true;
            }
        }
        return false;
    }

    void visit(const Path& path, const std::vector<Progress>& progress) {
        const bool goes_on = may_match_below(progress);
        if (!goes_on && !matches(progress, true) && !matches(progress, false)) return;
        if (!options_.includes_hidden && path.filename().native().starts_with('.')) return;
        using Type = std::filesystem::file_type;
        auto status = file_status(path, options_.follows_links);
        if (!status && options_.follows_links) status = file_status(path, false);
        if (!status) return;
        const bool is_folder = status->type == Type::directory;
        const bool is_plain =
            status->type == Type::regular || (status->type == Type::symlink && !options_.follows_links);
        if (!is_folder && !is_plain && !options_.includes_oddities) return;
        if (is_folder && ancestors_.contains(status->identity)) return;
        if (matches(progress, is_folder)) found_.push_back({path, is_folder});
        if (!is_folder || !goes_on) return;
        check_listable(path);
        ancestors_.insert(status->identity);
        for (const Path& child : list_folder(path)) visit(child, descend(progress, child.filename().native()));
        ancestors_.erase(status->identity);
    }

    const std::vector<Pattern>& patterns_;
    SearchOptions options_;
    /// To stop at a link that leads back up.
    std::set<decltype(FileStatus::identity)> ancestors_;
    std::vector<FoundPath> found_;
};

FilePatterns::FilePatterns(const Strings& lines, const Path& base, const Path& home) {
    for (const auto& line : nonblank_lines(join(lines, "\n"))) {
        if (!line.starts_with('#')) add(is_windows ? replace_all(line, "\\", "/") : line, base, home);
    }
    std::vector<Path> outermost;
    for (const Path& root : roots_) {
        const auto holds_it = [&](const Path& other) { return other != root && is_within(root, other); };
        if (std::ranges::none_of(roots_, holds_it) && std::ranges::count(outermost, root) == 0)
            outermost.push_back(root);
    }
    roots_ = std::move(outermost);
}

void FilePatterns::Pattern::extend(const std::string& name) {
    if (name == "..") {
        if (segments.size() > (is_windows ? 1U : 0U)) segments.pop_back();
    } else if (name == "**") {
        segments.push_back({.spans_folders = true});
    } else if (std::string literal = literal_of(name); !literal.empty()) {
        if (name != ".") segments.push_back({std::move(literal)});
    } else if (!name.empty()) {
        segments.push_back({.glob = value_or_throw(Glob::compile(for_matching(name), Glob::Dialect::path))});
    }
}

void FilePatterns::add(std::string_view line, const Path& base, const Path& home) {
    Pattern pattern{.only_folders = line.ends_with('/')};
    for (; line.starts_with('!'); line = trim(line.substr(1))) pattern.excludes = !pattern.excludes;
    const bool from_home = line == "~" || line.starts_with("~/");
    const Path own_root = Path(line).root_path();
    for (std::string& name : names_along(from_home ? home : base / own_root))
        pattern.segments.push_back({std::move(name)});
    for (const auto& name : split(line.substr(from_home ? 1 : own_root.native().size()), '/')) pattern.extend(name);

    Path root = is_windows ? "" : "/";
    for (const Segment& segment : pattern.segments) {
        if (segment.literal.empty()) break;
        root /= root.empty() ? segment.literal + "/" : segment.literal;
    }
    if (!pattern.excludes) roots_.push_back(std::move(root));
    patterns_.push_back(std::move(pattern));
}

std::vector<FoundPath> FilePatterns::find(SearchOptions options) const {
    Search search(patterns_, options);
    for (const Path& root : roots_) search.start_at(root);
    return search.take();
}

}  // namespace ciorch::os
