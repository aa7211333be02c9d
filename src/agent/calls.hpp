#pragma once

// How a worker in a sandbox or container reaches its keeper. Each call is a connection: the caller sends a pipe whose
// closing ends the work, its two outputs, and a parcel with the JSON `[METHOD, ARGUMENTS...]`. It gets a parcel with
// `{"result"}` or `{"error"}`. Either parcel may carry a file.

#include "ciorch/builtin/keeper.hpp"
#include "ciorch/protocol/supplies.hpp"

#include "errands.hpp"

namespace ciorch::agent {

inline Path call_socket(const Path& inbox) {
    return inbox / "calls";
}

std::unique_ptr<protocol::Supplies> remote_supplies(const Path& inbox);
std::unique_ptr<builtin::Keeper> remote_keeper(const Path& inbox);
void send_secret(const Path& inbox, std::string_view value);

/// Answers the call on `connection` in a forked process.
void answer_call(os::Fd connection, protocol::Supplies& supplies, Errands& errands);

}  // namespace ciorch::agent
