#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

void setup_python_precondition(const Invocation& call);
void setup_python(const Invocation& given);
void setup_python_post(const Invocation& call);

void setup_node_precondition(const Invocation& call);
void setup_node(const Invocation& given);
void setup_node_post(const Invocation& call);

void setup_miniconda_precondition(const Invocation& call);
void setup_miniconda(const Invocation& given);

void setup_micromamba_precondition(const Invocation& call);
void setup_micromamba(const Invocation& given);
void setup_micromamba_post(const Invocation& call);

}  // namespace ciorch::builtin
