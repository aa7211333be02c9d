#pragma once

#include "ciorch/builtin/actions.hpp"
#include "ciorch/git/checkout.hpp"

namespace ciorch::builtin {

/// As git::check_out(), but through the supervisor where that is faster, or where the job has no git. Throws Error.
git::RemoteRef obtain_checkout(const Invocation& call, const git::Checkout& request);

}  // namespace ciorch::builtin
