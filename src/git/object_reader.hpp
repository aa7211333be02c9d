#pragma once

#include <optional>
#include <string>
#include <vector>

#include "process.hpp"

namespace ciorch::git {

struct TreeEntry {
    std::string mode;
    std::string name;
    std::string id;

    bool is_file() const { return mode.starts_with("100"); }
    bool is_link() const { return mode == "120000"; }
    bool is_folder() const { return mode == "40000" || mode == "040000"; }
};

/// Reads any number of objects through one process. Only ids are passed to it, so no name can confuse it. All of it
/// throws Error when git fails.
class ObjectReader {
public:
    explicit ObjectReader(Git git);

    /// Cut at `limit`. Empty when there is no such object.
    std::optional<std::string> read(const std::string& id, std::size_t limit);
    /// What is at `path` in a commit or tree, without following links; the tree itself for an empty path.
    std::optional<TreeEntry> find(const std::string& root, std::string_view path);
    /// Those of a tree, or of a commit's tree.
    std::vector<TreeEntry> entries(const std::string& id);

private:
    void start();
    void await_more();

    Git git_;
    std::optional<Process> process_;
};

}  // namespace ciorch::git
