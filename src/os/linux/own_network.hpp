#pragma once

// A network namespace that has only a loopback, and still reaches all that the machine does. A process outside sees
// each connection before it is made. When that is not for the namespace itself, it puts a socket of the machine's
// network in the place of the caller's. The data then takes no detour, and no device or further program is needed.
//
// All of it throws Error.

#include "ciorch/os/process.hpp"

#include "call_filters.hpp"
#include "endpoint.hpp"

namespace ciorch::os {

/// What a sandbox's network needs to know of the machine's.
struct NetworkPlan {
    /// As in SandboxPlan.
    std::function<bool(std::uint16_t)> is_closed_port;
    std::vector<Endpoint> addresses = own_addresses();
    CallFilter filter = connection_filter();
};

/// What the process outside needs of the namespace.
struct NetworkHandles {
    Fd calls;
    Fd ports;
};

/// For a process that has just made its network namespace. The loopback gets the machine's addresses too, so that a
/// server can listen where the machine's name leads.
NetworkHandles set_up_own_network(const NetworkPlan& plan);

/// Throws unless this process could serve `member`, a process in such a namespace.
void check_reach_into(Pid member);

/// Answers the namespace's calls until its processes are gone.
void serve_own_network(NetworkHandles handles, const NetworkPlan& plan);

}  // namespace ciorch::os
