#pragma once

// The handlers of the API. docs/openapi.json describes each.

#include <span>

#include "../apps/app_sync.hpp"
#include "../apps/job_tokens.hpp"
#include "../bucket_upkeep.hpp"
#include "../fleet/fleet.hpp"
#include "../people/people.hpp"
#include "../repository_workers.hpp"
#include "../triggers/webhook_writer.hpp"
#include "access.hpp"
#include "log_indexes.hpp"
#include "run_feed.hpp"

namespace ciorch::server {

/// What only a running daemon has.
struct DaemonServices {
    const Settings& settings;
    store::RunStore& store;
    const CoordinatorClient& coordinator;
    RunStarter& starter;
    /// Only in the coordinator's loop, but for accept().
    Fleet& fleet;
    RepositoryWorkers& workers;
    RunFeed& feed;
    LogIndexes& logs;
    WebhookWriter& webhooks;
    Counters& counters;
    Executors& executors;
    JobTokens& tokens;
    AppSync& app_sync;
    People& people;
    Notifier& notifier;
    const std::optional<BucketUpkeep>& bucket;
};

struct Api {
    RepositoryStore& repos;
    /// Null for administer().
    const DaemonServices* running = nullptr;
    store::Registry& registry = repos.registry;
    const Clock& clock = repos.clock;

    /// These throw net::Refusal when there is none.
    const DaemonServices& daemon() const;
    store::RunStore& store() const { return daemon().store; }
    /// Runs `work` in the coordinator's loop.
    template <class Work>
    auto in_loop(const Work& work) const {
        return daemon().coordinator.call(work);
    }
};

/// What the calls of jobs are answered with.
struct JobServices {
    const Settings& settings;
    store::RunStore& store;
    const CoordinatorClient& coordinator;
    /// Null for a local run, which has no repositories.
    RepositoryStore* repos = nullptr;
    os::Executor& blobs;
    os::Executor& git;
    /// Null for a local run.
    JobTokens* tokens = nullptr;
};

/// `is_local` for the daemon's own socket, where an administrator needs no token. It throws nothing.
net::Response answer(const Api& api, const net::Request& request, bool is_local);

/// Call it once the registry has a new repository, or other settings for one.
void note_changed_repository(const Api& api, const std::string& name);
/// Call it once the registry no longer lists it. It cancels its runs.
void end_work_of_repository(const Api& api, const std::string& name);
/// How a run names the caller: by their login if that is one of the repository's forge.
std::string actor_in(const Api& api, const Call& call, const std::string& repository);
/// The run that the route names, if the caller has the route's role there. Throws net::Refusal.
store::RunRecord named_run(const Api& api, const Call& call);
/// The URL of a run that the request has started or changed. It returns once the store has the change.
std::string page_of_saved_run(const Api& api, store::RunId id);
/// The answer to a request that has changed the run, once the store has the change.
net::Response changed_run(const Api& api, store::RunId id, unsigned status = 200);
/// The job of that run that the route names. Throws net::Refusal.
store::CellRecord named_cell(const Api& api, const Call& call, store::RunId run);
/// Of all its cells, or of those given, which costs the loop less in a large run.
coordinator::Waits waits_of(const Api& api, const store::RunRecord& run,
                            std::optional<std::span<const store::CellRecord>> cells = std::nullopt);
/// These three have what it waits for as its `reason`.
Json describe_waiting_run(const store::RunRecord& run, const coordinator::Waits& waits);
Json describe_waiting_cell(const store::CellRecord& cell, const coordinator::Waits& waits);
Json describe_waiting_cells(const std::vector<store::CellRecord>& cells, const coordinator::Waits& waits);
/// The same with the `jobs` that have changed since that revision.
Json describe_live_run(const Api& api, const store::RunRecord& run, std::int64_t since);
/// The `approvals` that it waits for, each the body of the request that gives it, and in `may_approve` whether the
/// caller may give each.
Json describe_awaited_approvals(const Api& api, const Call& call, const store::RunRecord& run);
/// From its members `resume` and `from`.
protocol::ResumeRequest resume_request_in(const Fields& fields);
/// Sends away the agents that use it. Throws net::Refusal.
void revoke_token_named(const Api& api, const std::string& name);

using Handler = net::Response(const Api& api, const Call& call);

// run_routes.cpp
Handler list_runs, list_run_choices, show_run, show_log, cancel_run, rerun_run;
// artifact_routes.cpp
/// Of one artifact or report.
constexpr std::size_t most_listed_files = 10'000;
/// With its name masked. Throws net::Refusal.
protocol::Artifact existing_artifact(const store::Artifacts& artifacts, std::uint64_t id);
Handler list_artifacts, list_artifact_files, download_artifact;
// site_routes.cpp
/// What follows it in a path is a key, which no log may hold.
constexpr std::string_view sites_path = "/api/v1/sites/";
Handler show_kept_page, locate_site, show_site_file;
// approval_routes.cpp
Handler approve_run, list_approvals;
// result_routes.cpp
Handler show_results, accept_run;
// overview_routes.cpp
Handler show_overview, list_jobs, show_job, show_queue, list_deployments;
// history_routes.cpp
/// Among which a job's last pass is looked for.
constexpr std::size_t most_earlier_runs = 100;
Handler show_command_and_last_pass, show_history, show_test_history;
// bisection_routes.cpp
Handler show_bisection, start_bisection, cancel_bisection;
// reproduce_command.cpp
/// Shell commands that run the cell again, with what it needs: in a clone, or in a local run's own folder.
std::string reproduction_of(const coordinator::RunRequest& request, const store::CellRecord& cell);

// pages.cpp
/// The web interface's own files, which hold no data and so need no token. Unset for any other request.
std::optional<net::Response> find_page(const net::Request& request);
/// A page of its own, for a step between this server and a forge or provider. `form` is HTML that posts to `form_host`.
net::Response notice_page(unsigned status, std::string_view title, std::string_view text, std::string_view form = {},
                          std::string_view form_host = "'none'");
std::string escape_html(std::string_view text);

// log_routes.cpp
Handler show_log_outline, list_log_lines, search_log;
// workflow_routes.cpp
Handler list_workflows;
// badge_routes.cpp
Handler show_badge;
// session_routes.cpp
/// Whom the request's cookie stands for; unset for nobody, and when another site has caused the request. Throws
/// net::Refusal for a write that another site could have made a browser send.
std::optional<Caller> signed_in_caller(const Api& api, const net::Request& request);
/// `purpose` tells it from the server's other cookies.
std::string read_cookie(const net::Request& request, std::string_view purpose);
/// The value of `Set-Cookie`. `same_site` is `Strict` or `Lax`.
std::string cookie_header(const Api& api, const net::Request& request, std::string_view purpose, std::string_view value,
                          Duration life, std::string_view same_site);
/// Ends the session that the request has, and returns the `Set-Cookie` of a new one for the token or person of
/// `session`.
std::string begin_session(const Api& api, const net::Request& request, Session session);
/// Voids the last code. Returns a new one unless the server has an administrator who can sign in.
std::optional<std::string> invite_administrator(const Api& api);
Handler show_session, sign_in, sign_out, confirm_login;
// sign_in_routes.cpp
Handler begin_provider_sign_in, end_provider_sign_in;
// people_routes.cpp
Handler list_people, remove_person, list_grants, grant_role, revoke_role, list_audit_log;
// app_routes.cpp
Handler list_apps, begin_app, show_app_form, end_app, sync_app, remove_app;
// oidc_routes.cpp
Handler show_issuer, list_signing_keys, issue_id_token, rotate_key;
// notification_routes.cpp
Handler list_notifications, set_notification, remove_notification, test_notification;
// event_stream_routes.cpp
Handler stream_runs, stream_run;
// trigger_routes.cpp
Handler take_webhook, take_app_webhook, list_deliveries, dispatch_workflow;
// working_tree_routes.cpp
Handler list_known_commits, run_tree;
// repository_routes.cpp
Handler list_repositories, add_repository, show_repository, change_repository, remove_repository;
// secret_and_variable_routes.cpp
Handler list_values, set_value, remove_value, list_environments, set_environment, remove_environment;
// token_routes.cpp
Handler list_tokens, create_token, revoke_token;
// agent_routes.cpp
/// A call with no token must be from a pool's agent, which shows its job's credential.
net::Response accept_agent(const CoordinatorClient& coordinator, Fleet& fleet, const Call& call);
Handler connect_agent, list_agents, drain_agent, revoke_agent;
// storage_routes.cpp
net::Response answer_job_call(const JobServices& services, const Call& call);
Handler call_job_storage;
// operation_routes.cpp
Handler show_health, show_readiness, show_metrics, show_usage, download_backup;

}  // namespace ciorch::server
