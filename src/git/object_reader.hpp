#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ciorch/git/working_tree.hpp"

namespace ciorch::git {

struct TreeEntry {
    std::string mode;
    std::string name;
    std::string id;

    bool is_file() const { return mode.starts_with("100"); }
    bool is_link() const { return mode == "120000"; }
    bool is_folder() const { return mode == "40000" || mode == "040000"; }
};

/// Reads the objects of a bare repository, on one thread. It takes only ids, so no name can be mistaken for an option
/// or a revision. It throws Error for a malformed object, and TemporaryError when the repository cannot be read.
class ObjectReader {
public:
    virtual ~ObjectReader() = default;

    /// Cut at `limit`. Empty when there is no such object.
    virtual std::optional<std::string> read(const std::string& id, std::size_t limit) = 0;
    /// For each id, which may be abbreviated, the commit that it leads to through annotated tags, or an empty string.
    virtual Strings peel(const Strings& ids) = 0;
    /// These two take only commits that exist. log() gives the `most` newest ancestors of `last`, itself included,
    /// that are not ancestors of a `hidden` commit, oldest first.
    virtual std::vector<Commit> log(const std::string& last, const Strings& hidden, std::size_t most) = 0;
    virtual std::optional<std::string> merge_base(const std::string& a, const std::string& b) = 0;

    TreeEntry root(const std::string& commit);
    std::vector<TreeEntry> entries(const TreeEntry& folder);
    /// Follows no symbolic link. An empty path gives the root.
    std::optional<TreeEntry> find(const std::string& commit, std::string_view path);
    /// Throws when the object is missing.
    std::string read_existing(const std::string& id, std::size_t limit);
};

/// Runs `git`, and so reads any repository.
std::unique_ptr<ObjectReader> make_command_reader(const Path& repository);
/// Starts no process for the usual objects. It cannot read SHA-256 or shallow repositories.
std::unique_ptr<ObjectReader> make_libgit2_reader(const Path& repository);

}  // namespace ciorch::git
