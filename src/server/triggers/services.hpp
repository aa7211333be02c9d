#pragma once

#include "../run_starter.hpp"

namespace ciorch::server {

/// What deliveries are turned into runs with.
struct TriggerServices {
    const Settings& settings;
    RepositoryStore& repos;
    store::RunStore& store;
    RunStarter& starter;
};

}  // namespace ciorch::server
