#pragma once

#include "counters.hpp"
#include "executors.hpp"
#include "run_starter.hpp"

namespace ciorch::server {

/// What the recurring work of all repositories uses. It must outlive that work.
struct WorkerServices {
    const Settings& settings;
    RepositoryStore& repos;
    store::RunStore& store;
    RunStarter& starter;
    Counters& counters;
    Executors& executors;
};

}  // namespace ciorch::server
