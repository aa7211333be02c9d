#pragma once

#include <string_view>

namespace ciorch::builtin {

/// For the messages of tsc and ESLint. A workflow that removes one knows it by its owner.
inline constexpr std::string_view node_matchers = R"json({"problemMatcher": [
  {"owner": "tsc", "pattern": [
    {"regexp": "^(\\S.*)[(:](\\d+)[,:](\\d+)(?:\\):|\\s+-)\\s+(error|warning|info)\\s+TS(\\d+)\\s*:\\s*(.*)",
     "file": 1, "line": 2, "column": 3, "severity": 4, "code": 5, "message": 6}]},
  {"owner": "eslint-stylish", "pattern": [
    {"regexp": "^\\s*(\\S.*)", "file": 1},
    {"regexp": "^\\s+(\\d+):(\\d+)\\s+(error|warning|info)\\s+(.*\\S)\\s{2,}(\\S*)$",
     "line": 1, "column": 2, "severity": 3, "message": 4, "code": 5, "loop": true}]},
  {"owner": "eslint-compact", "pattern": [
    {"regexp": "^(.+): line (\\d+), col (\\d+), ((?i)error|warning|info) - (.+) \\((.+)\\)$",
     "file": 1, "line": 2, "column": 3, "severity": 4, "message": 5, "code": 6}]}
]})json";

}  // namespace ciorch::builtin
