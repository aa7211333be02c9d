#pragma once

#include <map>
#include <set>
#include <string>

#include "ciorch/os/files.hpp"

#include "log.hpp"

namespace ciorch::runner {

/// Finds the Node that suits a JavaScript action.
class NodeFinder {
public:
    /// Version managers' shims need `home`.
    explicit NodeFinder(std::string home) : home_(std::move(home)) {}

    /// The oldest of at least version `wanted` on `search_path`. With a `log` it is otherwise the newest, with a notice
    /// there.
    std::optional<Path> find(unsigned wanted, const std::string& search_path, StepLog* log);

private:
    unsigned version_of(const Path& program, const std::string& search_path);

    std::string home_;
    /// 0 for a program that does not answer like Node.
    std::map<Path, unsigned> versions_;
    std::set<unsigned> noticed_;
};

}  // namespace ciorch::runner
