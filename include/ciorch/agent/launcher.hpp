#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <string>

#include <boost/describe/class.hpp>

#include "ciorch/environment/settings.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/os/shared_library.hpp"
#include "ciorch/protocol/job_channel.hpp"
#include "ciorch/protocol/job_storage.hpp"

namespace ciorch::agent {

/// Where jobs keep their sources, caches and artifacts. It is plain data, since it goes to another program image.
struct StorageAddress {
    /// The two folders of this machine's store::Home.
    Path state;
    Path cache;
    /// Empty for a local run, whose jobs use those folders directly.
    std::string server_url;
    Path ca_file;
    /// As for server_storage().
    std::uint64_t download_cache = 0;
};
BOOST_DESCRIBE_STRUCT(StorageAddress, (), (state, cache, server_url, ca_file, download_cache))

/// The program's entry point provides this, since the agent may not link the store.
using StorageResolver = std::function<protocol::JobStorageFactory(const StorageAddress&)>;

/// All that a job's processes get from the agent, besides the assignment and the environment variables.
struct LauncherSettings {
    environment::HostSettings host;
    StorageAddress storage;
    /// The files of jobs are kept in at most this many bytes: to resume them, and in a local run for open_shell().
    std::uint64_t space_for_failures = 0;
};
BOOST_DESCRIBE_STRUCT(LauncherSettings, (), (host, storage, space_for_failures))

/// Runs `ciorch inside launcher`, a small process that starts the supervisors of jobs. It is started by exec, so no
/// job has a copy of this process's memory. It outlives this process, even a killed one, by as long as it takes to kill
/// all that the jobs started and to remove their folders. It is started again if it dies.
class Launcher {
public:
    /// `program` is the command that starts ciorch. Throws Error.
    Launcher(environment::HostSettings host, StorageAddress storage, std::uint64_t space_for_failures = 0,
             Strings program = os::own_program_files().command);
    Launcher(const Launcher&) = delete;
    Launcher& operator=(const Launcher&) = delete;
    /// Waits until all is cleaned up.
    ~Launcher() { stop(); }

    struct Handle {
        std::int64_t number = 0;
        /// Ends only once the job's processes are gone.
        protocol::JobChannel channel{os::Fd()};
    };

    /// A supervisor that waits for its assignment. Throws Error.
    Handle take_supervisor();
    /// For one that has sent its result. It either ends, or says that it waits for another job.
    void take_back(Handle supervisor);
    /// Lets the next supervisor start before it is needed. A failure is left for take_supervisor() to report.
    void prepare_supervisor();
    void kill(std::int64_t number);
    /// Has the cleaning up begin, for which the destructor waits.
    void close() { control_.close(); }
    bool is_running() const;

private:
    void start();
    void stop() noexcept;
    void request_supervisor();
    std::optional<Handle> take_finished();

    Strings program_;
    Timestamp program_time_ = os::modified_at(program_.back());
    std::string settings_;
    os::LocalChannel control_;
    os::Pid process_ = 0;
    std::int64_t requested_ = 0;
    /// Supervisors with lower numbers are those of a launcher that has died.
    std::int64_t first_number_ = 0;
    os::Fd spare_;
    std::list<Handle> finished_;
};

}  // namespace ciorch::agent
