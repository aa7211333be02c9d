#pragma once

#include <span>

#include "ciorch/report/results.hpp"
#include "ciorch/store/records.hpp"

namespace ciorch::coordinator {

/// Results::caveats, from the rest of `results`.
Strings list_caveats(const store::RunRecord& run, std::span<const store::CellRecord> cells,
                     const report::Results& results);

}  // namespace ciorch::coordinator
