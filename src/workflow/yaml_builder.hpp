#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "yaml.hpp"

namespace ciorch::workflow {

using YamlProblem = std::function<void(std::size_t offset, std::string message)>;

/// Builds the tree in `nodes` from yaml-cpp's events, refusing the broken input that yaml-cpp lets through. Returns
/// null after a problem that leaves no tree to check.
const YamlNode* build_yaml_tree(std::string_view text, std::deque<YamlNode>& nodes, const YamlProblem& report);

}  // namespace ciorch::workflow
