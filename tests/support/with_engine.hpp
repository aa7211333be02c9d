#pragma once

#include "ciorch/os/platform.hpp"

#include "support/project.hpp"

namespace ciorch::test {

inline Path engines() {
    return os::environment_variable("CIORCH_TEST_ENGINES");
}

inline bool has_engine() {
    return has_back_end(!engines().empty(), "the engines of tests/with-engines");
}

/// Gives the project the tests' engine, through a program that notes each command line in $OUT/commands.
template <class Base = Project>
class WithEngine : public Base {
public:
    explicit WithEngine(Setting setting = Setting::automatic) : Base(setting) {
        this->env()["DOCKER_HOST"] = os::environment_variable("DOCKER_HOST");
        this->env()["CIORCH_ENGINE"] = this->home() / "noting-docker";
        this->shell(
            R"(printf '#!/bin/sh\necho "$*" >> "$OUT/commands"; exec docker "$@"\n' > "$CIORCH_ENGINE"; chmod +x "$CIORCH_ENGINE"; touch "$OUT/commands")");
    }

    /// The containers, networks and volumes of its jobs that the engine still has.
    std::string remains() const {
        return this->shell(R"(
            sed -n 's/.*dev.ciorch.job=\([^ ]*\).*/\1/p' "$OUT/commands" | sort -u | while read -r name; do
              docker ps -aq --filter "label=dev.ciorch.job=$name"; docker network ls -q --filter "name=$name"
              docker volume ls -q --filter "name=$name"
            done
            ls -A "$CIORCH_HOME/work"
        )");
    }
};

}  // namespace ciorch::test
