#pragma once

#include "ciorch/base/text.hpp"

namespace ciorch::environment {

/// For the variables of an agent that a server starts. No agent needs the server's database or bucket, and a job with
/// no sandbox could read them.
inline StringMap without_storage_credentials(StringMap variables) {
    for (const char* name : {"CIORCH_DATABASE", "PGPASSWORD", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                             "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"})
        variables.erase(name);
    return variables;
}

}  // namespace ciorch::environment
