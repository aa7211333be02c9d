#include "ciorch/git/checkout.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "ciorch/expr/json.hpp"
#include "ciorch/git/transfer.hpp"
#include "ciorch/os/platform.hpp"

#include "checkout_credentials.hpp"
#include "console.hpp"
#include "entries.hpp"
#include "fork_guard.hpp"
#include "obtain_checkout.hpp"

namespace ciorch::builtin {
namespace {

expr::Value read_event(const Invocation& call) {
    return value_or_throw(expr::parse_json(value_or_throw(os::read_file(call.github["event_path"].string()))));
}

/// Whether a remote's URL is one for `repository` on the forge at `server`.
bool is_on_forge(std::string_view url, const std::string& server, const std::string& repository) {
    url = without_trailing_slashes(url);
    if (url.ends_with(".git")) url.remove_suffix(4);
    if (url.starts_with("http")) return equals_ignoring_case(url, server + "/" + repository);
    return server.starts_with("http") && equals_ignoring_case(host_in_git_url(url), host_in_git_url(server));
}

/// `request` comes with the URL that actions/checkout would use, which stays that of `origin` wherever it is right.
void use_snapshot(const Invocation& call, const std::string& server, git::Checkout& request) {
    const git::Snapshot& snapshot = request.snapshot.emplace(git::Snapshot::open(call.storage.source()));
    const bool has_token = call.has("token");
    const bool has_key = call.has("ssh-key");
    const std::string remote = git::without_credentials(snapshot.remote_url);
    const bool is_the_same = is_on_forge(remote, server, call.github["repository"].string());
    if (!has_key && !(is_the_same && has_token)) request.url = snapshot.remote_url;
    // With no token, a server's job can push over SSH only.
    const bool needs_ssh = snapshot.can_push && !has_token && !remote.starts_with("http");
    if (!has_key && !remote.empty() && (!is_the_same || needs_ssh)) request.origin = remote;
    if (!snapshot.can_push) return;
    const bool keeps_access =
        call.lenient_flag("persist-credentials") && (has_key || (has_token && request.origin.starts_with("http")));
    const bool is_public =
        request.origin.starts_with("http") && read_event(call)["repository"]["private"].to_string() == "false";
    request.reaches_origin = keeps_access || is_public;
}

/// The run's snapshot is as old as the run, and a branch may have moved since.
void update_snapshot(const Invocation& call, git::Checkout& request) {
    const std::string wanted = request.commit.empty() ? request.ref : request.commit;
    if (!git::Git(call.temp, call.env).is_installed()) {
        // The supervisor checks it out, and refuses a commit that the run's snapshot lacks.
        const protocol::CurrentSource current = call.storage.current_source(wanted, {request.snapshot->commit});
        request.ref = current.ref;
        request.commit = current.commit;
        return;
    }
    // A transfer is received with the variables of the process, and a sandbox has left this one none.
    for (const auto& [name, value] : call.env) os::set_environment_variable(name, value);
    const git::Inbox inbox{call.temp / "_sources", "update", Path(request.snapshot->folder) / "objects"};
    const protocol::CurrentSource current = call.storage.current_source(wanted, git::known_commits(inbox));
    request.snapshot = git::receive_snapshot(inbox, current.transfer.get(), git::Sender::trusted);
}

void choose_own_commit(const Invocation& call, git::Checkout& request) {
    const std::string& own_ref = call.github["ref"].string();
    const bool is_served = request.snapshot->can_push;
    if (request.commit == call.github["sha"].string()) return;
    if (request.commit.empty() &&
        (request.ref.empty() || (request.ref == own_ref && (!is_served || own_ref.starts_with("refs/pull/"))))) {
        request.ref = own_ref;
        request.commit = call.github["sha"].string();
        return;
    }
    // The head of the run's own pull request is that of the event: a later one may be a fork's that nobody approved.
    const expr::Value pull_request = read_event(call)["pull_request"];
    const std::string& head = pull_request["head"]["sha"].string();
    if (request.ref == fmt::format("refs/pull/{}/head", pull_request["number"].to_string()) && git::is_commit_id(head))
        request.commit = head;
    const bool is_in_snapshot = request.commit == head && own_ref.starts_with("refs/pull/") && !head.empty();
    if (is_served && !is_in_snapshot) update_snapshot(call, request);
}

void choose_source(const Invocation& call, git::Checkout& request) {
    const std::string own = call.github["repository"].string();
    const std::string repository = call.input("repository", own);
    if (const Strings parts = split(repository, '/'); parts.size() != 2 || contains(parts, ""))
        throw Error("the repository '{}' is not of the form owner/name", repository);
    const std::string own_server(without_trailing_slashes(call.github["server_url"].string()));
    std::string server(without_trailing_slashes(call.input("github-server-url")));
    if (server.empty()) server = own_server;
    const bool is_own_name = equals_ignoring_case(repository, own);
    if ((!is_own_name || call.has("ref")) && !call.lenient_flag("allow-unsafe-pr-checkout"))
        refuse_fork_checkout(call, read_event(call));

    request.origin = request.url = call.has("ssh-key") ? fmt::format("{}@{}:{}.git", call.input("ssh-user", "git"),
                                                                     host_in_git_url(server), repository)
                                                       : server + "/" + repository;
    request.ref = call.input("ref");
    if (git::is_commit_id(request.ref)) request.commit = std::exchange(request.ref, {});
    if (is_own_name && equals_ignoring_case(server, own_server)) {
        use_snapshot(call, server, request);
        choose_own_commit(call, request);
    } else if (is_own_name && !call.has("ref")) {
        request.ref = call.github["ref"].string();
        request.commit = call.github["sha"].string();
    }
    if (request.commit != call.github["sha"].string() && !git::is_commit_id(call.input("ref")))
        call.host_services.note_moving_checkout();
    add_credentials(call, server, request);
}

/// The files come from the server's copy, but a wrong key or host key is to fail this step, and not a later push.
void check_ssh_access(const Invocation& call, const git::Checkout& request) {
    if (request.ssh_command.empty() || !request.snapshot || !request.snapshot->can_push) return;
    const git::Git git(call.temp, call.env);
    git::find_remote_ref(git.with_variable("GIT_SSH_COMMAND", request.ssh_command), request.origin, "HEAD");
}

git::Submodules submodules_of(const Invocation& call) {
    if (equals_ignoring_case(call.input("submodules"), "recursive")) return git::Submodules::recursive;
    return call.lenient_flag("submodules") ? git::Submodules::top_level : git::Submodules::none;
}

/// As in the original, what is not a positive number means all history.
std::uint64_t depth_of(const Invocation& call) {
    const std::string given = call.input("fetch-depth");
    if (given.empty()) return call.is_at_most(1) ? 0 : 1;
    const double depth = expr::parse_number(given);
    if (std::isnan(depth)) warn(fmt::format("the input 'fetch-depth' is '{}', which counts as 0, as on GitHub", given));
    return depth >= 1 ? static_cast<std::uint64_t>(std::min<double>(depth, std::numeric_limits<int>::max())) : 0;
}

}  // namespace

void checkout(const Invocation& call) {
    if (call.is_at_most(1) && call.has("path"))
        throw Error("in actions/checkout@v1, 'path' moves the workspace, which ciorch cannot do; use v2 or later");
    git::Checkout request{
        .folder = (call.workspace / call.input("path") / "").lexically_normal().parent_path(),
        .depth = depth_of(call),
        .tags = call.lenient_flag("fetch-tags"),
        .has_old_tag_rules = call.is_before({6, 0, 2}),
        .detaches = call.is_at_most(1),
        .clean = call.lenient_flag("clean", true),
        .lfs = call.lenient_flag("lfs"),
        .submodules = submodules_of(call),
        .sparse = nonblank_lines(call.input("sparse-checkout")),
        .sparse_cone = call.lenient_flag("sparse-checkout-cone-mode", true),
        .filter = call.input("filter"),
    };
    if (!os::is_within(os::weakly_canonical(request.folder), os::canonical(call.workspace))) {
        throw Error("the path '{}' is not inside the workspace", call.input("path"));
    }
    choose_source(call, request);
    check_ssh_access(call, request);
    const git::RemoteRef done = obtain_checkout(call, request);
    info(fmt::format("Checked out {} at {}", done.name.empty() ? "the commit" : done.name, done.commit));
    note_own_token(call, request);
    if (call.is_before({4, 2})) return;
    set_output("ref", done.name.empty() ? "" : call.input("ref", done.name));
    set_output("commit", done.commit);
}

}  // namespace ciorch::builtin
