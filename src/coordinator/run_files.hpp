#pragma once

// What the coordinator and the workers of a run tell each other through its folder.

#include "ciorch/coordinator/request.hpp"
#include "ciorch/store/home.hpp"

namespace ciorch::coordinator {

void write_grant(const Path& run_folder, const Grant& grant);
std::optional<Grant> read_grant(const Path& run_folder);

/// In the folder of a run's first attempt.
void write_latest_attempt(const store::Home& home, store::RunId first, store::RunId latest);
store::RunId read_latest_attempt(const store::Home& home, store::RunId first);

/// `name` is `owner/repo@ref`.
void write_pin(const Path& run_folder, const std::string& name, const std::string& commit);
StringMap read_pins(const Path& run_folder);

}  // namespace ciorch::coordinator
