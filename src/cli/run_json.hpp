#pragma once

// The JSON of `--report`, `show` and `runs`. Members may be added, and never renamed or removed.

#include "ciorch/coordinator/coordinator.hpp"

namespace ciorch::cli {

expr::Object run_to_json(const store::RunRecord& run);
/// With `jobs`.
expr::Object run_to_json(const store::RunRecord& run, const coordinator::Cells& cells);
expr::Value time_to_json(Timestamp time);
/// Indented, with a line end.
std::string json_text(const expr::Value& value);

}  // namespace ciorch::cli
