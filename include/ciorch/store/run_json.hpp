#pragma once

// The JSON of `--report`, the history commands and the API. Members may be added, and never renamed or removed.

#include "ciorch/protocol/supplies.hpp"
#include "ciorch/report/attribution.hpp"
#include "ciorch/store/records.hpp"

namespace ciorch::store {

expr::Object run_to_json(const RunRecord& run);
expr::Object cell_to_json(const CellRecord& cell);
expr::Array gpus_to_json(const std::vector<Gpu>& gpus);
expr::Object artifact_to_json(const protocol::Artifact& artifact);

expr::Value attribution_to_json(const std::vector<report::Attribution>& attribution);

/// With `attribution` and `jobs`.
template <class Cells>
expr::Object run_to_json(const RunRecord& run, const Cells& cells,
                         const std::vector<report::Attribution>& attribution) {
    expr::Array jobs;
    jobs.reserve(cells.size());
    for (const CellRecord& cell : cells) jobs.emplace_back(cell_to_json(cell));
    expr::Object whole = run_to_json(run);
    whole.set("attribution", attribution_to_json(attribution));
    whole.set("jobs", std::move(jobs));
    return whole;
}

// The inverses, for all that the JSON holds. They throw Error.
RunRecord run_from_json(const expr::Value& json);
CellRecord cell_from_json(const expr::Value& json);
protocol::Artifact artifact_from_json(const expr::Value& json);

/// Null for no time, and for no text.
expr::Value time_to_json(Timestamp time);
expr::Value text_or_null(const std::string& text);

}  // namespace ciorch::store
