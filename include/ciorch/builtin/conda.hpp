#pragma once

// What the runner itself asks of conda. Like built-in actions, these run in a process of their own.

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// For the `conda` key, whose members are the inputs. The input `source` is the folder that its `file` is in.
void activate_job_conda(const Invocation& call);

/// Sets $CONDA, as GitHub's Ubuntu images have it.
void provide_base_conda(const Invocation& call);

/// Sets the output `node` to a Node of the input `version`.
void provide_node(const Invocation& call);

/// Whether a script may want $CONDA.
bool mentions_conda(std::string_view script);

}  // namespace ciorch::builtin
