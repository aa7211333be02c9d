#pragma once

#include "ciorch/base/system.hpp"

#include "commands.hpp"

namespace ciorch::runner {

/// What steps hand on to later steps: the `env` context, and folders for the PATH.
class Variables {
public:
    const expr::Object& env() const { return env_; }
    /// `base` with the added folders in front, the newest first.
    std::string path(const std::string& base) const;

    /// The added folders, the oldest first.
    const Strings& folders() const { return folders_; }

    void set(const workflow::Pairs& pairs);
    void apply(const Effects& effects, StepLog& log);

    /// A copy for a background step, whose changes stay its own until merge().
    Variables branch() const;
    void merge(const Variables& branch);

private:
    void add_path(const std::string& folder);

    expr::Object env_ = is_windows ? expr::Object() : expr::Object::case_sensitive();
    Strings folders_;
    /// Since branch().
    std::optional<Effects> changes_;
};

}  // namespace ciorch::runner
