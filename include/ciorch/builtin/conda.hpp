#pragma once

// What the runner itself asks of conda. Like built-in actions, these run in a process of their own.

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// For the `conda` key, whose members are the inputs. The input `source` is the folder that its paths start at.
void activate_job_conda(const Invocation& given);

/// Sets $CONDA, as GitHub's Ubuntu images have it.
void provide_base_conda(const Invocation& given);

/// Sets the output `node` to a Node of the input `version`.
void provide_node(const Invocation& call);

/// What goes before the script of a login shell, whose profile has undone the job's activations. It adds no line.
std::string_view login_preamble();
/// Whether the job has something for login shells to get back.
bool has_login_script(const StringMap& variables);

/// Whether a script may want $CONDA.
bool mentions_conda(std::string_view script);

}  // namespace ciorch::builtin
