#pragma once

#include <array>
#include <string>

#include "ciorch/environment/scratch_files.hpp"

#include "artifact_subjects.hpp"
#include "commands.hpp"

namespace ciorch::runner {

/// Adds the `name=value` lines and `name<<DELIMITER` blocks of `text` to `pairs`. Throws Error.
void parse_pairs(std::string_view text, workflow::Pairs& pairs);

/// The files through which one process sets variables, outputs, state and its summary, and declares artifacts.
class CommandFiles {
public:
    /// As members of the `github` context, and in upper case after GITHUB_.
    static constexpr std::array names{"env", "output", "path", "state", "step_summary", "artifacts", "artifacts_list"};

    /// Their paths start with `stem`.
    CommandFiles(std::string stem, environment::ScratchFiles& files) : stem_(std::move(stem)), files_(files) {}

    std::string path(std::string_view name) const { return fmt::format("{}.{}", stem_, name); }
    void create(const ArtifactSubjects& subjects);
    /// Takes the files away. One that is malformed is an error in the log, and sets Effects::failed.
    void collect(Effects& effects, ArtifactSubjects& subjects, StepLog& log);

private:
    void read(std::string_view name, std::uint64_t size, Effects& effects, ArtifactSubjects& subjects,
              StepLog& log) const;

    std::string stem_;
    environment::ScratchFiles& files_;
};

}  // namespace ciorch::runner
