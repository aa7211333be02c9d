#include "ciorch/git/checkout.hpp"

#include "console.hpp"
#include "entries.hpp"
#include "obtain_checkout.hpp"

namespace ciorch::builtin {
namespace {

std::string ssh_command(const Invocation& call) {
    const Path folder = os::make_unique_folder(call.temp, "ssh-");
    os::write_file(folder / "key", call.input("ssh-key") + "\n");
    std::filesystem::permissions(folder / "key", std::filesystem::perms::owner_read);
    os::write_file(folder / "known_hosts", os::read_file(call.home() / ".ssh/known_hosts").value_or("") + "\n" +
                                               call.input("ssh-known-hosts") + "\n");
    return fmt::format("ssh -i {} -o StrictHostKeyChecking={} -o UserKnownHostsFile={}",
                       shell_quoted((folder / "key").native()), call.flag("ssh-strict") ? "yes" : "no",
                       shell_quoted((folder / "known_hosts").native()));
}

/// Of a URL, or of `user@host:path`.
std::string host_of(std::string_view url) {
    if (const auto scheme = url.find("://"); scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
    url = url.substr(0, url.find_first_of(":/"));
    return std::string(url.substr(url.find('@') + 1));
}

/// Lets the job's token reach a server's remote, and submodules beside it, however their URLs are spelled.
void extend_token(const Invocation& call, const std::string& server, const std::string& repository,
                  git::Checkout& request) {
    if (call.input("token").empty()) return;
    if (request.url.starts_with("http"))
        request.credentials.insert(git::token_config(request.url, call.input("token")));
    if (!call.input("ssh-key").empty() || !server.starts_with("http")) return;
    const std::string host = host_of(server);
    request.credentials[fmt::format("url.{}/.insteadOf", server)] = fmt::format("git@{}:", host);
    if (!request.url.starts_with("http") && host_of(request.url) == host)
        request.credentials[fmt::format("url.{}/{}.insteadOf", server, repository)] = request.url;
}

void choose_source(const Invocation& call, git::Checkout& request) {
    const std::string own = call.github["repository"].string();
    const std::string repository = call.input("repository").empty() ? own : call.input("repository");
    if (split(repository, '/').size() != 2)
        throw Error("the repository '{}' is not of the form owner/name", repository);
    std::string server = call.input("github-server-url");
    const bool is_own = server.empty() && equals_ignoring_case(repository, own);
    if (server.empty()) server = call.github["server_url"].string();
    server.resize(without_trailing_slashes(server).size());

    request.url = server + "/" + repository;
    if (!call.input("ssh-key").empty()) {
        request.url = fmt::format("{}@{}:{}.git", call.input("ssh-user"), host_of(server), repository);
        request.credentials["core.sshCommand"] = ssh_command(call);
    }
    if (!call.input("token").empty()) request.credentials.insert(git::token_config(server, call.input("token")));

    request.ref = call.input("ref");
    if (git::is_commit_id(request.ref)) request.commit = std::exchange(request.ref, {});
    if (!is_own) return;
    request.snapshot = git::Snapshot::open(call.supplies.source());
    request.url = request.snapshot->remote_url;
    if (request.snapshot->can_push) extend_token(call, server, repository, request);
    if (request.commit.empty() && (request.ref.empty() || request.ref == call.github["ref"].string())) {
        request.ref = call.github["ref"].string();
        request.commit = call.github["sha"].string();
    }
}

git::Submodules submodules_of(const Invocation& call) {
    const std::string choice =
        call.input("submodules").empty() ? "false" : call.choice("submodules", {"true", "false", "recursive"});
    if (choice == "recursive") return git::Submodules::recursive;
    return choice == "true" ? git::Submodules::top_level : git::Submodules::none;
}

}  // namespace

void checkout(const Invocation& call) {
    const std::uint64_t default_depth = call.is_at_most(1) ? 0 : 1;
    git::Checkout request{
        .folder = (call.workspace / call.input("path")).lexically_normal(),
        .depth = call.input("fetch-depth").empty() ? default_depth : call.count("fetch-depth"),
        .tags = call.flag("fetch-tags"),
        .clean = call.flag("clean"),
        .lfs = call.flag("lfs"),
        .submodules = submodules_of(call),
        .sparse = nonblank_lines(call.input("sparse-checkout")),
        .sparse_cone = call.flag("sparse-checkout-cone-mode"),
        .filter = call.input("filter"),
        .persist_credentials = call.flag("persist-credentials"),
    };
    if (!os::is_within(std::filesystem::weakly_canonical(request.folder), std::filesystem::canonical(call.workspace))) {
        throw Error("the path '{}' is not inside the workspace", call.input("path"));
    }
    choose_source(call, request);
    const git::RemoteRef done = obtain_checkout(call, request);
    info(fmt::format("Checked out {} at {}", done.name.empty() ? "the commit" : done.name, done.commit));
    set_output("ref", done.name);
    set_output("commit", done.commit);
}

}  // namespace ciorch::builtin
