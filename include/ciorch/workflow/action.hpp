#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ciorch/workflow/model.hpp"

namespace ciorch::workflow {

struct ActionInput {
    std::string name;
    Template default_value;
    std::string deprecation;
};

/// What an `action.yml` says.
struct Action {
    enum class Kind : std::uint8_t { composite, javascript, container };

    Kind kind = Kind::composite;
    std::vector<ActionInput> inputs;

    std::vector<Step> steps;
    Template outputs;

    /// The 20 of `node20`.
    unsigned node_version = 0;
    /// `docker://NAME`, or the path of a Dockerfile.
    std::string image;
    Template arguments;
    Template env;

    /// Script paths, of which `pre` and `post` may be empty; or entry points, all of which may.
    std::string pre;
    std::string main;
    std::string post;
    Condition pre_condition{"always()"};
    Condition post_condition{"always()"};
};

/// As lenient as GitHub's runner: unknown keys outside of steps are passed over. Fails with all errors, as `name` and a
/// position each.
Result<Action> load_action(std::string_view name, std::string_view bytes);

}  // namespace ciorch::workflow
