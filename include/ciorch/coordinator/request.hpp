#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "ciorch/settings/table.hpp"
#include "ciorch/store/records.hpp"

namespace ciorch::coordinator {

/// What a run's jobs may reach through JobStorage.
struct Grant {
    /// The folder of the snapshot; empty when no step needs one.
    std::string source;
    /// Runs share caches, and may read each other's artifacts, when this is the same.
    std::string repository;
    /// The refs whose caches are read; the first is written.
    Strings cache_scopes;
    store::CacheLimits cache_limits;
    /// For each job.
    std::uint64_t artifact_cap = std::numeric_limits<std::uint64_t>::max();
    /// Where `owner/repo` is fetched from.
    std::string actions_url;
    /// From `OWNER/REPO` in upper case to the folder that stands in for it.
    StringMap substitutes;

    /// The token with which other repositories are fetched: the run's own, but only from the forge that it is for.
    std::string fetch_token(const std::string& server_url, const std::string& github_token) const {
        return actions_url == server_url ? github_token : "";
    }
};
BOOST_DESCRIBE_STRUCT(Grant, (),
                      (source, repository, cache_scopes, cache_limits, artifact_cap, actions_url, substitutes))

/// All that decides a run and may be stored, so that it can be repeated.
struct RunRequest {
    std::string directory;
    std::string path;
    /// The texts of the workflow and those it calls, by workflow::Origin::name().
    StringMap workflows;
    /// `github`, `inputs` and `vars`.
    expr::Value contexts;
    Strings job_globs;
    Strings matrix_terms;
    Strings skip_steps;
    /// Globs for the labels whose cells are left out.
    Strings skip_platforms;
    StringMap env;
    /// Of the variables and secrets whose values are not stored.
    Strings passed_env_names;
    Strings secret_names;
    bool debug = false;
    bool forbids_reuse = false;
    protocol::ResumeRequest resume;
    /// Of a local run. Unset when nobody has looked, since the run leaves nothing that another could use.
    std::optional<bool> has_uncommitted_changes;
    /// For each job.
    std::uint64_t log_cap = std::numeric_limits<std::uint64_t>::max();
    Grant grant;
    /// The coordinator heeds only whether it asks for a sandbox. The rest is for a rerun and a shell.
    settings::MachineOptions machine;
    /// Whether `machine` is what all settings came to. Before, it held only what the command line gave.
    bool has_resolved_settings = false;

    // The rest is for a server's runs.
    store::Provenance provenance;
    /// As in schedule::RunOptions.
    std::string concurrency_scope;
    /// The most that any job may do.
    workflow::CacheMode cache_mode = workflow::CacheMode::write;
    /// As in protocol::Assignment.
    bool is_confined = false;
    /// It bisects a fork's or Dependabot's commits, and so gets no secret of the repository.
    bool is_unreviewed = false;
    /// The values of `secret_names` and `passed_env_names`, encrypted.
    std::string sealed;
    /// What the run is to say about the repository's settings.
    Strings warnings;
    /// The event in the names of its commit statuses; empty for its own.
    std::string status_event;

    /// Whether it leaves out a part of the workflow.
    bool is_filtered() const { return !job_globs.empty() || !matrix_terms.empty() || !skip_steps.empty(); }
};
BOOST_DESCRIBE_STRUCT(RunRequest, (),
                      (directory, path, workflows, contexts, job_globs, matrix_terms, skip_steps, env, passed_env_names,
                       secret_names, debug, has_uncommitted_changes, log_cap, grant, machine, provenance,
                       concurrency_scope, cache_mode, is_confined, sealed, skip_platforms, has_resolved_settings,
                       warnings, status_event, forbids_reuse, resume, is_unreviewed))

}  // namespace ciorch::coordinator
