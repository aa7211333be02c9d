// Random workflows, in a form that the referee can reason about without the planner.
#pragma once

#include <memory>

#include "ciorch/base/resources.hpp"
#include "ciorch/base/text.hpp"

#include "dice.hpp"

namespace ciorch::simulation {

struct Blueprint;

struct Need {
    std::size_t job = 0;
    /// On the axis `a`.
    bool is_matched = false;
};

struct Group {
    /// Empty for none.
    std::string name;
    /// More members of `concurrency`.
    std::string options;
};

struct JobBlueprint {
    std::string id;
    std::vector<Need> needs;
    std::string condition;
    /// What the keys of its cells have behind the id, such as "/a=1,b=2", or only "".
    Strings combinations{""};
    std::string matrix;
    bool fails_fast = true;
    /// 0 for no limit.
    std::size_t max_parallel = 0;
    Group group;
    /// Set for a call, which has none of what follows.
    std::shared_ptr<const Blueprint> callee;

    std::string label;
    Resources resources;
    std::size_t retry = 0;
    bool continues_on_error = false;
    bool has_short_timeout = false;
    std::string environment;
};

struct Blueprint {
    std::string path;
    Group group;
    std::vector<JobBlueprint> jobs;
};

/// No agent has it.
constexpr const char* impossible_label = "nowhere";
/// The environment that needs approval.
constexpr const char* guarded_environment = "guarded";

Blueprint draw_blueprint(Dice& dice);
/// Its YAML and that of the workflows that it calls, by path.
StringMap texts_of(const Blueprint& blueprint);

/// A cell, or one of the calls that lead to it.
struct Level {
    const Blueprint* workflow = nullptr;
    const JobBlueprint* job = nullptr;
    /// What the keys of that workflow's cells start with.
    std::string prefix;
    std::string combination;

    std::string key() const { return prefix + job->id + combination; }
};
/// From the outermost to the cell itself.
std::vector<Level> levels_of(const Blueprint& blueprint, const std::string& key);

}  // namespace ciorch::simulation
