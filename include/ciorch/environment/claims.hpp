#pragma once

#include <functional>

#include "ciorch/base/resources.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::environment {

struct Pinning {
    std::vector<unsigned> cpus;
    std::optional<unsigned> node;
};

/// One job's locks on the machine's resources, which all ciorch processes respect. The system frees them when the last
/// copy of its descriptors is closed. Whoever waits for something keeps newcomers from it, so nobody is starved.
///
/// Take things in the order of these functions, which rules out a deadlock. They throw Error.
class Claims {
public:
    /// Is told what is being waited for. It is to pause a little, or to throw.
    using Wait = std::function<void(const std::string&)>;

    Claims(const Path& locks, Wait wait) : locks_(locks), wait_(std::move(wait)) {}

    void take_machine(bool is_exclusive);
    /// For a job that cannot have a network of its own, and so would reach the servers of other such jobs.
    void take_network();
    /// `on_lock` gets the descriptor that holds each.
    std::vector<Gpu> take_gpus(const std::vector<Gpu>& candidates, std::size_t count,
                               const std::function<void(int)>& on_lock);
    /// Whole cores, of one node where that is possible.
    Pinning take_cores(const Resources& wanted);
    /// Skips the ports that it holds already.
    void take_ports(Strings ports);
    /// Whether some job has it.
    static bool is_port_taken(const Path& locks, const std::string& port);

    /// Frees all locks, also for other processes that hold copies of them.
    void release();

private:
    os::FileLock try_to_lock(const std::string& name, os::LockMode mode = os::LockMode::exclusive) const;
    os::FileLock await_lock(const std::string& name, os::LockMode mode, const std::string& what) const;

    const Path& locks_;
    Wait wait_;
    std::vector<os::FileLock> held_;
    Strings ports_;
};

}  // namespace ciorch::environment
