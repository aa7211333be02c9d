// The rules. Each function throws Violation.
#pragma once

#include "ciorch/store/run_store.hpp"

#include "ledger.hpp"

namespace ciorch::simulation {

/// `beside` are those that have not ended, and that the server has not given up.
void judge_start(const Ledger& ledger, const Execution& start, const schedule::Machine& machine,
                 const std::vector<const Execution*>& beside);

/// When nothing is left to happen.
void judge_end(const Ledger& ledger, store::RunStore& store);

}  // namespace ciorch::simulation
