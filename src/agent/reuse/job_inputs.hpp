#pragma once

// What a result depends on, as names with hashes, for reusing and resuming jobs. All of it throws Error.

#include "ciorch/base/json.hpp"
#include "ciorch/base/path.hpp"
#include "ciorch/protocol/messages.hpp"

namespace ciorch::agent {

std::string digest_of(const Json& value);
/// The job's definition, and the values of all that it refers to.
StringMap definition_inputs(const protocol::Assignment& assignment);
/// The same in parts: for what comes before the first step, and for one step.
StringMap setup_inputs(const protocol::Assignment& assignment);
StringMap step_inputs(const protocol::Assignment& assignment, const workflow::Step& step);
/// What the steps of actions, and the text of scripts, name of `github`.
StringMap event_inputs(const protocol::Assignment& assignment, const std::vector<workflow::Step>& steps,
                       std::string_view scripts);
/// Today's values for an earlier result of event_inputs().
StringMap inputs_named_as(const protocol::Assignment& assignment, const StringMap& earlier);
Strings differing_names(const StringMap& before, const StringMap& now);

/// The files of the run's commit that `reuse.paths` or the definition names. Throws for a pattern that matches none.
StringMap file_inputs(const protocol::Assignment& assignment, const Path& snapshot);
std::string gpu_fingerprint(const protocol::Assignment& assignment);

}  // namespace ciorch::agent
