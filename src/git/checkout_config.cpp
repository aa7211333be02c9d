#include "checkout_config.hpp"

#include <cctype>

namespace ciorch::git {
namespace {

/// Two files beside the repository's config, which includes the first.
constexpr std::string_view routes_file = "ciorch-origin";
constexpr std::string_view helper_file = "ciorch-origin-helper";
/// A push to the snapshot would seem to work and publish nothing.
constexpr std::string_view no_push_url = "/a-local-ciorch-run-cannot-push";

std::string quote_config(std::string_view value) {
    return '"' + replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n") + '"';
}

std::string config_entries(const StringMap& settings) {
    std::string text;
    for (const auto& [key, value] : settings) text += config_entry(key, value);
    return text;
}

/// The condition `hasconfig` came with git 2.36.
bool can_include_by_remote(const Git& git) {
    if (!git.is_installed()) return false;
    const Strings numbers = split(replace_all(git.run({"version"}), "git version ", ""), '.');
    const auto number = [&](std::size_t place) { return parse_count(numbers.at(place)).value_or(0); };
    return numbers.size() > 1 && (number(0) > 2 || (number(0) == 2 && number(1) >= 36));
}

/// A remote helper serves `origin` until a step gives that another URL. Unlike a rewritten URL, it does not show in
/// `git remote -v`, from which tools such as gh learn the repository.
std::string route_through_helper(const Checkout& request) {
    os::write_file(request.folder / ".git" / helper_file, config_entry("remote.origin.vcs", "ciorch"));
    const std::string server =
        "git upload-pack " + replace_all(replace_all(request.snapshot->folder, "%", "%%"), " ", "% ");
    const std::string script = fmt::format(
        R"(!f() {{ [ "$2" != {} ] || {{ echo 'a local ciorch run cannot push' >&2; exit 1; }}; git remote-ext "$1" {}; }}; f)",
        no_push_url, shell_quoted(server));
    return config_entry("alias.remote-ciorch", script) + config_entry("protocol.ciorch.allow", "always") +
           config_entry(
               fmt::format("includeIf.hasconfig:remote.*.url:{}.path", replace_all(request.origin, "[", "\\[")),
               helper_file);
}

std::string route_by_rewriting(const Checkout& request) {
    const std::string& origin = request.origin;
    std::string config = config_entry(fmt::format("url.{}.insteadOf", request.snapshot->folder), origin) +
                         config_entry(fmt::format("url.{}.pushInsteadOf", origin), origin);
    // git rewrites by the longest prefix, so these keep longer URLs as they are.
    for (char next = '-'; next <= 'z'; ++next) {
        if (std::isalnum(next) != 0 || std::string_view("-./_").contains(next))
            config += config_entry(fmt::format("url.{}{}.insteadOf", origin, next), origin + next);
    }
    return config;
}

/// For a step's own `git lfs pull`. A server's copy has no large files.
std::string route_large_files(const Checkout& request) {
    if (!request.snapshot->can_push) return config_entry("remote.origin.lfsurl", request.snapshot->folder);
    if (!request.origin.starts_with("http")) return {};
    const std::string url(without_trailing_slashes(request.origin));
    return config_entry("remote.origin.lfsurl", url + (url.ends_with(".git") ? "/info/lfs" : ".git/info/lfs"));
}

/// The config files of all submodules that are checked out.
Strings submodule_configs(const Git& git) {
    if (!os::exists(git.folder() / ".gitmodules")) return {};
    return nonblank_lines(git.attempt({"submodule", "--quiet", "foreach", "--recursive",
                                       R"sh(echo "$(git rev-parse --absolute-git-dir)/config")sh"})
                              .output);
}

}  // namespace

std::string config_entry(std::string_view key, std::string_view value) {
    const auto first = key.find('.');
    const auto last = key.rfind('.');
    const std::string subsection = first == last ? "" : " " + quote_config(key.substr(first + 1, last - first - 1));
    return fmt::format("[{}{}]\n\t{} = {}\n", key.substr(0, first), subsection, key.substr(last + 1),
                       quote_config(value));
}

void add_origin(const Checkout& request) {
    if (request.origin.empty()) return;
    std::string config = config_entry("remote.origin.url", request.origin);
    if (request.snapshot) config += config_entry("include.path", routes_file);
    os::append_to_file(request.folder / ".git/config", config);
}

void route_origin(const Git& git, const Checkout& request) {
    if (request.origin.empty() || !request.snapshot) return;
    const bool can_push = request.snapshot->can_push;
    std::string config = can_push ? "" : config_entry("remote.origin.pushurl", no_push_url);
    if (!request.reaches_origin) {
        config += !can_push && can_include_by_remote(git) ? route_through_helper(request) : route_by_rewriting(request);
        config += route_large_files(request);
    }
    os::write_file(request.folder / ".git" / routes_file, config);
}

void unroute_origin(const Path& folder) {
    os::remove_tree(folder / ".git" / routes_file);
}

void keep_credentials(const Git& git, const Checkout& request) {
    if (!request.persist_credentials) return;
    std::string access = config_entries(request.credentials);
    if (!access.empty() && !request.embeds_credentials) {
        os::write_file(request.credentials_file, access);
        access = config_entry("include.path", request.credentials_file.native());
    }
    if (!request.ssh_command.empty()) access += config_entry("core.sshCommand", request.ssh_command);
    os::append_to_file(request.folder / ".git/config", access);
    if (request.submodules == Submodules::none) return;
    for (const auto& config : submodule_configs(git))
        os::append_to_file(config, access + config_entries(request.submodule_urls));
}

void remove_credentials(const Git& git, const Path& credentials_file) {
    if (!credentials_file.empty()) os::remove_tree(credentials_file);
    if (!git.is_installed() || !os::exists(git.folder() / ".git/config")) return;
    Strings configs = submodule_configs(git);
    configs.push_back(git.folder() / ".git/config");
    for (const auto& config : configs) {
        const auto keys = git.ask({"config", "--file", config, "--name-only", "--get-regexp",
                                   R"(^(http\..*\.extraheader|core\.sshcommand|include\.path)$)"});
        for (const auto& key : nonblank_lines(keys.value_or(""))) {
            git.ask({"config", "--file", config, "--unset-all", "--", key,
                     R"(^AUTHORIZATION: basic |^ssh -i |/git-credentials-[0-9a-f]+\.config$)"});
        }
    }
}

void adopt_checkout(const Git& git, const Checkout& request) {
    add_origin(request);
    route_origin(git, request);
    keep_credentials(git.in(request.folder), request);
}

}  // namespace ciorch::git
