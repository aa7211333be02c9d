#pragma once

#include <string>
#include <vector>

#include "host.hpp"

namespace ciorch::schedule {

/// What a queued cell waits for, to follow "waits for ". `suitable` are those of `hosts` that do not refuse it.
std::string wait_cause(const plan::Demand& demand, const Hosts& hosts, const std::vector<Host*>& suitable);

}  // namespace ciorch::schedule
