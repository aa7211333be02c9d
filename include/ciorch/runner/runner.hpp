#pragma once

#include "ciorch/builtin/keeper.hpp"
#include "ciorch/environment/scratch_files.hpp"
#include "ciorch/protocol/channel.hpp"
#include "ciorch/protocol/supplies.hpp"

namespace ciorch::runner {

/// What a job runs with.
struct Means {
    const protocol::Assignment& assignment;
    const protocol::Site& site;
    environment::ScratchFiles& files;
    protocol::Supplies& supplies;
    builtin::Keeper& keeper;
    /// Tells the keeper of a value that a step has masked, before the next step starts.
    std::function<void(std::string_view)> add_secret;
};

/// Runs one job in this process, which must have one thread and becomes the parent of all that the job leaves behind.
/// It sends events and takes cancels on `channel`, kills what is left, and returns the result, masked, to be sent.
protocol::JobResult run_job(const Means& means, protocol::Channel& channel);

}  // namespace ciorch::runner
