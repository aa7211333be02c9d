#pragma once

// What the answers of the forges' APIs mean.

#include "ciorch/forge/api.hpp"
#include "ciorch/net/client.hpp"

namespace ciorch::forge {

/// The status and the forge's own words, on one line.
std::string complaint_of(const net::Answer& answer);
/// At most an hour. `now` serves when the answer has no date.
Duration pause_of(const net::Answer& answer, Timestamp now);
/// For the answer to a commit status of that state.
Posted::Outcome outcome_of(Kind kind, State state, const net::Answer& answer);

}  // namespace ciorch::forge
