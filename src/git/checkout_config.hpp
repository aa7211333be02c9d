#pragma once

// The settings by which later steps fetch and push from a checkout. All of it throws Error.

#include "ciorch/git/checkout.hpp"

namespace ciorch::git {

/// To write to a config file directly, since a command line would show a credential to every user of the machine.
std::string config_entry(std::string_view key, std::string_view value);

/// For a new repository.
void add_origin(const Checkout& request);
/// Keeps a local run from pushing, and has `origin` read the snapshot unless the request reaches that itself.
void route_origin(const Git& git, const Checkout& request);
void unroute_origin(const Path& folder);

/// Writes them in the repository and in its submodules, if they are to persist.
void keep_credentials(const Git& git, const Checkout& request);

}  // namespace ciorch::git
