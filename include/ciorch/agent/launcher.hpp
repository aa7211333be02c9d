#pragma once

#include "ciorch/environment/settings.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/protocol/supplies.hpp"

namespace ciorch::agent {

/// The small helper process from which keepers are forked. It outlives this process by as long as it takes to kill all
/// that the jobs started and to remove their folders, even when this process is killed.
class Launcher {
public:
    /// Make it while this process has one thread and no database open. The files of failed jobs are kept for
    /// open_shell(), in at most `space_for_failures` bytes. Throws Error.
    Launcher(const environment::HostSettings& settings, const protocol::SuppliesFactory& supplies,
             std::uint64_t space_for_failures = 0);
    Launcher(const Launcher&) = delete;
    Launcher& operator=(const Launcher&) = delete;
    /// Waits until all is cleaned up.
    ~Launcher();

    struct Handle {
        std::int64_t number = 0;
        /// Ends only once the job's processes are gone.
        os::Fd socket;
    };

    /// A keeper that waits for its assignment. Throws Error.
    Handle take_keeper();
    /// Lets the next keeper get ready before it is needed.
    void prepare_keeper();
    void kill(std::int64_t number);

private:
    os::Fd control_;
    os::Pid helper_ = 0;
    std::int64_t started_ = 0;
    os::Fd spare_;
};

}  // namespace ciorch::agent
