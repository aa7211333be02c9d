#pragma once

#include "ciorch/protocol/channel.hpp"
#include "ciorch/protocol/environments.hpp"

namespace ciorch::agent {

/// Where the worker in a container finds its keeper, and what it reads first.
inline Path worker_socket(const Path& inbox) {
    return inbox / "worker";
}

/// Workflows call it as a matter of course, and machines and images for root seldom have it.
void stand_in_for_sudo(protocol::Site& site);

/// Runs a job in a process apart from its keeper, and sends the result.
void work_apart(const protocol::Assignment& assignment, protocol::Site site, protocol::Channel& channel);

}  // namespace ciorch::agent
