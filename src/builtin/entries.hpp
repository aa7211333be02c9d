#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

void checkout(const Invocation& call);
void checkout_post(const Invocation& call);

void cache(const Invocation& call);
void cache_post(const Invocation& call);
void cache_restore(const Invocation& call);
void cache_save(const Invocation& call);

void upload_artifact(const Invocation& call);
void merge_artifacts(const Invocation& call);
void download_artifact(const Invocation& call);

}  // namespace ciorch::builtin
