#pragma once

// How a worker in a sandbox or container reaches its supervisor. Each call is a connection: the caller sends a pipe
// whose closing ends the work, its two outputs, and a message with the JSON `[METHOD, [ARGUMENTS...]]`. It gets a
// message with `{"result"}` or `{"error"}`. Either message may carry a file.

#include "ciorch/builtin/host_services.hpp"
#include "ciorch/protocol/job_storage.hpp"

#include "supervisor_services.hpp"

namespace ciorch::agent {

inline Path call_socket(const Path& inbox) {
    return inbox / "calls";
}

std::unique_ptr<protocol::JobStorage> remote_storage(const Path& inbox);
std::unique_ptr<builtin::HostServices> remote_host_services(const Path& inbox);
void send_secret(const Path& inbox, std::string_view value);

/// Answers the call on `connection` in a forked process.
void answer_call(const os::LocalChannel& connection, protocol::JobStorage& storage, SupervisorServices& host_services);

}  // namespace ciorch::agent
