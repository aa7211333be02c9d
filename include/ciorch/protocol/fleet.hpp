#pragma once

// The WebSocket between a server and an agent. A message is a line of JSON, `{"KIND": MEMBERS}`, and behind it the
// frames of those that have some.
//
// A job's events are numbered from 0. The agent keeps each until the server has stored it, and after a break sends
// them again from the number that the server names.

#include <variant>

#include "ciorch/base/json.hpp"
#include "ciorch/protocol/messages.hpp"

namespace ciorch::protocol {

/// Behind the server's URL, and with `?protocol=VERSION`.
constexpr std::string_view fleet_path = "/api/v1/agents/connect";

/// The same for an agent that a pool has started, whose token is the credential of its job.
constexpr std::string_view pool_path = "/api/v1/pools/connect";

/// An agent's first message on each connection.
struct Hello {
    /// A random secret of the agent's process, by which the server recognises it when it reconnects.
    std::string key;
    std::string name;
    /// An encoded schedule::Machine.
    Json machine;
    /// Those whose events are not all acknowledged.
    std::vector<JobId> jobs;
    bool is_draining = false;
    /// It takes one job in all.
    bool runs_once = false;
    /// As in Condition.
    std::string problem;
    /// The version of the agent's program. ciorch 0.1.0 sends none.
    std::string version;
};
BOOST_DESCRIBE_STRUCT(Hello, (), (key, name, machine, jobs, is_draining, runs_once, problem, version))

/// Whether an agent can run jobs. It sends this whenever that changes.
struct Condition {
    /// Why no job would work there now, to follow its name; empty when one would.
    std::string problem;
};
BOOST_DESCRIBE_STRUCT(Condition, (), (problem))

struct Events {
    JobId job = 0;
    std::uint64_t first = 0;
    std::string frames;
};
BOOST_DESCRIBE_STRUCT(Events, (), (job, first))

/// From an agent: it wants no further job. From the server: it will get none, and is to end when it is idle.
struct Drain {};
BOOST_DESCRIBE_STRUCT(Drain, (), ())

/// From an agent: it ends now, and its jobs with it. From the server: it is to do so.
struct DisconnectNotice {
    std::string reason;
};
BOOST_DESCRIBE_STRUCT(DisconnectNotice, (), (reason))

using AgentMessage = std::variant<Hello, Events, Drain, DisconnectNotice, Condition>;

struct Position {
    JobId job = 0;
    /// How many of its events the server has.
    std::uint64_t events = 0;
};
BOOST_DESCRIBE_STRUCT(Position, (), (job, events))

/// The answer to Hello. A job that it does not name is no longer the agent's, and is to be killed.
struct Welcome {
    std::vector<Position> positions;
};
BOOST_DESCRIBE_STRUCT(Welcome, (), (positions))

struct Stored {
    std::vector<Position> positions;
};
BOOST_DESCRIBE_STRUCT(Stored, (), (positions))

struct JobOrder {
    JobId job = 0;
    /// Exactly one frame.
    std::string frames;
};
BOOST_DESCRIBE_STRUCT(JobOrder, (), (job))

using ServerMessage = std::variant<Welcome, Stored, JobOrder, Drain, DisconnectNotice>;

std::string to_bytes(const AgentMessage& message);
std::string to_bytes(const ServerMessage& message);
/// These two throw Error for what is malformed.
AgentMessage read_agent_message(std::string_view bytes);
ServerMessage read_server_message(std::string_view bytes);

/// A job calls JobStorage with `POST PATH/METHOD` and its credential. The arguments are a JSON list, which is the body,
/// or else the query's `arguments` when the body is a file. The result is JSON too: the body, or else the header
/// below, percent-encoded, when the body is a file. agent/bucket_transfers.hpp has the calls by which a large file goes
/// to or from a bucket directly.
constexpr std::string_view storage_path = "/api/v1/supplies";
constexpr const char* result_header = "X-CIORCH-RESULT";

}  // namespace ciorch::protocol
