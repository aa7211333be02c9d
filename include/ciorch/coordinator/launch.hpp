#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "ciorch/coordinator/request.hpp"
#include "ciorch/store/run_store.hpp"
#include "ciorch/workflow/call_graph.hpp"

namespace ciorch::coordinator {

/// What a server knows of a job's `environment`.
struct Deployment {
    std::string name;
    /// Filter patterns for branches, or for tags behind `refs/tags/`. With none, any ref may use it.
    Strings branches;
    bool needs_approval = false;
    StringMap secrets;
    StringMap variables;
    /// How long each of its jobs waits before it may start.
    Duration wait{};

    bool is_protected() const { return needs_approval || !branches.empty() || wait > Duration::zero(); }
};

/// How the jobs of a server's run get GITHUB_TOKEN and OpenID Connect tokens.
struct TokenPolicy {
    /// The `permissions` that the Context's TokenSource can grant. With none it makes no tokens, and
    /// GITHUB_TOKEN is the secret of that name.
    StringMap mintable_scopes;
    /// Whether a job with no `permissions` has GitHub's permissive default.
    bool defaults_to_write = false;
    /// Whether that secret goes also to the jobs that ask for less than it may allow.
    bool shares_unscoped_token = false;
    /// For ACTIONS_ID_TOKEN_REQUEST_URL.
    std::string id_token_url;
};

struct Launch {
    RunRequest request;
    std::shared_ptr<const workflow::CallGraph> workflows;
    StringMap secrets;
    StringMap passed_env;
    /// From `owner/repo@ref` to a commit, for the refs that are resolved already.
    StringMap pins;
    /// The run that this one repeats.
    std::optional<store::RunRecord> earlier;
    /// Whether cells that succeeded then, and need nothing that runs again, keep their results.
    bool only_failed = false;
    /// With any keys, all cells but these and what needs them keep their results.
    Strings chosen_cells;
    /// Whether `--matrix` may be meant for another run, and so is no failure when it matches nothing in this one.
    bool shares_selection = false;
    /// By their names in upper case.
    std::map<std::string, Deployment> deployments;
    /// For a server's run: brings `secrets` and `deployments` up to date, without blocking. Throws Error.
    std::function<void(Launch&)> refresh_values;
    /// It runs dependencies that nobody has reviewed, so it leaves nothing that other runs would trust.
    bool is_dependabots = false;
    /// The run that it goes on with.
    std::optional<store::RunRecord> adopted;
    TokenPolicy tokens;
    /// For called workflows, where the run has no secret GITHUB_TOKEN. No job gets it.
    std::string fetch_token;
    /// In place of that of the event's commit.
    std::string subject;
};

/// Whether a reader may take one environment's name for the other: they differ only in case, spaces, punctuation,
/// letters of one shape such as O and 0, or characters outside ASCII.
bool look_alike(std::string_view name, std::string_view other);

// Every launch is made by these, in their order, whether it is local, for an event, or of an uploaded working tree. All
// of them throw Error.

/// Takes in all that settings decide about a run.
void apply_settings(RunRequest& request, const settings::Values& values);
/// `contexts` has `github`, `inputs` and `vars`.
void set_event(RunRequest& request, const std::string& path, expr::Value contexts, const std::string& default_branch);
/// The text of another repository's workflow, whose ref it adds to the launch's pins. `server_url` is the forge of the
/// launch's own repository.
std::string read_remote_workflow(const workflow::Origin& origin, const store::Home& home, const std::string& server_url,
                                 Launch& launch, const std::function<void(const std::string&)>& warn);
/// `take_source` gives the folder of a snapshot, and is called only when a step may need one.
void set_workflows(Launch& launch, std::shared_ptr<const workflow::CallGraph> workflows,
                   const std::function<std::string()>& take_source);

/// A launch that repeats a run that has ended, with no secrets yet. It has no workflows when the run failed before they
/// were read. Hold protect_sources() from here until it is opened. Throws Error.
Launch repeat_launch(store::RunStore& store, const store::RunRecord& earlier, bool only_failed, const Strings& cells);
/// The same for going on with a run that an earlier server has left.
Launch resume_launch(store::RunStore& store, const store::RunRecord& run);

/// What is known of a run before it starts.
store::RunRecord first_record(const Launch& launch, Timestamp now);
/// Throws Error.
RunRequest stored_request(store::RunStore& store, store::RunId run);
/// From the texts in the request. Throws Error.
std::shared_ptr<const workflow::CallGraph> load_stored_workflows(const RunRequest& request);

/// Those of its inputs that do not have their default values. Throws Error.
expr::Object chosen_inputs(const RunRequest& request);

/// False when all its steps are scripts.
bool may_use_actions(const workflow::JobBody& body);

/// Whether another run may want its reports or artifacts.
bool may_be_baseline(const workflow::CallGraph& workflows);

/// Whether a step may check out the run's own repository.
bool needs_source(const workflow::CallGraph& workflows, const RunRequest& request);

}  // namespace ciorch::coordinator
