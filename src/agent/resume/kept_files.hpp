#pragma once

#include "../environments/job_environment.hpp"
#include "source_edits.hpp"

namespace ciorch::agent {

/// A job's files as they were before each of its steps, in its SupervisorFolder. No process of the job may be running
/// meanwhile. All of it throws Error.
class KeptFiles {
public:
    struct Findings {
        /// Of the step that has ended.
        bool has_objects = false;
        /// The files of the checkouts that have further names, by which a step can read them unseen.
        Strings linked;
        Strings build_folders;
    };

    /// Which results of the steps that run again they may use.
    struct Caches {
        bool objects = false;
        /// Python's bytecode, and the answers of `conda activate`.
        bool of_tools = false;
    };

    /// The context must outlive it. What it stores takes at most `most_bytes`.
    KeptFiles(const JobContext& job, std::uint64_t most_bytes) : job_(job), most_bytes_(most_bytes) {}

    /// Stores the files before a step, and the object files of the one that has ended. `state` is the one before that.
    Findings keep(std::size_t step, const KeptState& state, const std::vector<std::pair<Path, Path>>& checkouts,
                  SourceEdits& edits) const;
    /// Puts the files back to before a step, and makes the edits since then, also in what is stored.
    void restore(std::size_t step, const KeptState& state, Caches caches, SourceEdits& edits) const;
    /// What the job and its stored files take on the disk; unset when a folder cannot be read.
    std::optional<std::uint64_t> space() const;
    /// Stand-ins do not cover the names of files, nor a value that a step has masked after it was stored.
    bool holds_secrets() const;
    /// Removes what `history` has no use for.
    void prune(const JobHistory& history) const;

private:
    std::vector<Path> roots() const;
    std::string with_all_ids(const std::function<std::string()>& work) const;

    const JobContext& job_;
    std::uint64_t most_bytes_;
};
BOOST_DESCRIBE_STRUCT(KeptFiles::Findings, (), (has_objects, linked, build_folders))

}  // namespace ciorch::agent
