#pragma once

#include <string>

namespace ciorch::os {

/// What another process can change in this one and its later children, such as limits, priority and CPUs, and which
/// descriptors it has open. The text serves only to be compared with an earlier one.
std::string process_state();

}  // namespace ciorch::os
