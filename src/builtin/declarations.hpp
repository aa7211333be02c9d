#pragma once

#include <initializer_list>

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

using Inputs = std::vector<workflow::ActionInput>;

/// Each is `name` or `name=default`.
Inputs declare(std::initializer_list<std::string_view> inputs);

/// The actions that set up a language or a conda environment.
std::vector<Builtin> setup_actions();

}  // namespace ciorch::builtin
