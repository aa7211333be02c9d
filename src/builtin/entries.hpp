#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

const std::vector<Builtin>& all_actions();

void checkout(const Invocation& call);
void checkout_post(const Invocation& call);

/// What cache() and cache_restore() share. Returns the key that matched, or nothing.
std::string restore_cache(const Invocation& call);
void cache(const Invocation& call);
void cache_post(const Invocation& call);
void cache_restore(const Invocation& call);
void cache_save(const Invocation& call);

void upload_artifact(const Invocation& call);
void merge_artifacts(const Invocation& call);
void download_artifact(const Invocation& call);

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
