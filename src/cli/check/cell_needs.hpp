#pragma once

#include <map>
#include <set>

#include "ciorch/plan/planner.hpp"

namespace ciorch::cli {

/// From a name to whether the cell cannot pass without it. False stands for "perhaps".
using Needed = std::map<std::string, bool>;

/// What a cell's steps ask for, as far as the workflow's text tells.
struct CellNeeds {
    /// Those that no earlier step is seen to install.
    Needed programs;
    /// As `uses` has them.
    Needed actions;
    /// As `http[s]://HOST[:PORT]`.
    std::set<std::string> hosts;
    std::set<std::string> secrets;
    /// Null when it has none.
    expr::Value container;
    expr::Value services;
};

/// `contexts` has those of `github`, `inputs` and `vars` that are known. Steps that a Linux machine skips are passed
/// over.
CellNeeds needs_of(const workflow::JobBody& body, const plan::Cell& cell, expr::Object contexts);

}  // namespace ciorch::cli
