#pragma once

#include "ciorch/environment/settings.hpp"
#include "ciorch/protocol/channel.hpp"
#include "ciorch/protocol/supplies.hpp"

namespace ciorch::agent {

/// What the helper gives a keeper.
struct Post {
    const environment::HostSettings& settings;
    const protocol::SuppliesFactory& supplies;
    /// As in environment::HostRequest.
    std::size_t slot;
    /// The descriptors that this socket is sent stay open until the job's processes are gone, whatever becomes of the
    /// keeper.
    int shelf;
    /// As for Launcher.
    std::uint64_t space_for_failures;
};

/// Takes one assignment from `channel`, gets the job its share of the machine and its place, runs it, and sends the
/// result once its processes and containers are gone. For a process of its own.
void keep_job(const Post& post, protocol::Channel& channel);

}  // namespace ciorch::agent
