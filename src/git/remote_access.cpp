#include "remote_access.hpp"

#include <boost/url/pct_string_view.hpp>

#include "ciorch/base/encoding.hpp"
#include "ciorch/os/file_status.hpp"

#include "bare.hpp"

namespace ciorch::git {
namespace {

/// ssh splits the value of an option at spaces, and expands `%`.
std::string ssh_file_option(std::string_view name, const Path& file) {
    const std::string escaped =
        replace_all(replace_all(replace_all(file.native(), "\\", "\\\\"), "\"", "\\\""), "%", "%%");
    return fmt::format("{}=\"{}\"", name, escaped);
}

}  // namespace

Result<void> check_ssh_key(std::string_view text) {
    if (!text.contains("PRIVATE KEY-----"))
        return failed("the SSH key is not a private one, as in a file without .pub");
    // OpenSSH's own format starts with its name and that of the cipher. PEM says it in words.
    using namespace std::string_view_literals;
    const bool is_locked = text.contains("BEGIN OPENSSH") ? !text.contains(base64("openssh-key-v1\0\0\0\0\4none\0"sv))
                                                          : text.contains("ENCRYPTED");
    if (is_locked)
        return failed("the SSH key has a passphrase, which the server cannot enter; give it one that has none");
    return {};
}

RemoteAccess::RemoteAccess(const Path& mirror, const Remote& remote)
    : url_(without_credentials(remote.url)),
      // With a pack for each fetch, a kill never leaves a commit without its files.
      git_(git_at(mirror)
               .with_stall_limit(remote.stall_limit)
               .with_variable("GIT_ASKPASS", "")
               .with_config("fetch.unpackLimit", "1")) {
    if (url_.starts_with("http://") || url_.starts_with("https://")) {
        use_http_credentials(remote);
    } else if (url_.contains(':') && !url_.starts_with("file:")) {
        use_ssh(mirror, remote);
    }
}

void RemoteAccess::use_http_credentials(const Remote& remote) {
    if (!remote.ca_file.empty()) git_ = git_.with_variable("GIT_SSL_CAINFO", os::absolute(remote.ca_file));
    const std::string token(trim(remote.make_token ? remote.make_token() : remote.token));
    if (token.empty() && remote.url == url_) return;
    auto [key, header] = token_config(url_, token);
    std::string secret = token;
    if (token.empty()) {
        // git would pass a URL's own credentials on to its helper in a command line.
        std::string login = remote.url.substr(url_.find("://") + 3, remote.url.size() - url_.size() - 1);
        if (const auto encoded = boost::urls::make_pct_string_view(login)) login = encoded->decode();
        header = "AUTHORIZATION: basic " + base64(login.contains(':') ? login : login + ":");
        secret = login.substr(login.find(':') + 1);
    }
    secrets_ = {header.substr(header.rfind(' ') + 1), secret};
    std::erase(secrets_, "");
    git_ = git_.with_config("credential.helper", "").with_config(key, header);
}

void RemoteAccess::use_ssh(const Path& mirror, const Remote& remote) {
    const auto hold = [&](std::string_view text) {
        const int file = ssh_files_.emplace_back(os::make_unnamed_file(mirror)).get();
        // ssh refuses a key with CRLF, or with no last line end.
        os::write_all(file, join(nonblank_lines(text), "\n") + "\n", "a file for ssh");
        return os::path_for_other_processes(file);
    };
    Strings options{"BatchMode=yes", "ControlPath=none"};
    if (!remote.ssh_key.empty())
        append(options, {"IdentitiesOnly=yes", ssh_file_option("IdentityFile", hold(remote.ssh_key))});
    if (remote.known_hosts.empty()) {
        append(options,
               {"StrictHostKeyChecking=accept-new", ssh_file_option("UserKnownHostsFile", mirror / "known_hosts")});
    } else {
        append(options, {"StrictHostKeyChecking=yes", "GlobalKnownHostsFile=/dev/null",
                         ssh_file_option("UserKnownHostsFile", hold(remote.known_hosts))});
    }
    std::string command = "ssh";
    for (const auto& option : options) command += " -o " + shell_quoted(option);
    git_ = git_.with_variable("GIT_SSH_COMMAND", command).with_variable("GIT_SSH_VARIANT", "ssh");
}

Result<std::string> RemoteAccess::attempt(Strings options, const Strings& refs) const {
    append(options, {"--", url_});
    append(options, refs);
    os::Captured done;
    try {
        done = git_.attempt(options);
    } catch (const Error& error) {
        fail(error.what());
    }
    // git only warns of the refs that it leaves out for this.
    if (done.errors.contains("shallow roots are not allowed")) return failed("it is a shallow clone");
    if (!done.status.ok()) return std::unexpected(explain(done));
    return std::move(done.output);
}

std::string RemoteAccess::explain(const os::Captured& done) const {
    if (done.errors.contains("terminal prompts disabled"))
        return secrets_.empty() ? "the server asks for credentials" : "the server refused the credentials";
    std::string text = failure_message(done);
    for (const auto& secret : secrets_) text = replace_all(text, secret, "***");
    return abbreviate(printable(text), 2000);
}

std::string RemoteAccess::run(const Strings& options, const Strings& refs) const {
    auto output = attempt(options, refs);
    if (!output) fail(output.error());
    return std::move(*output);
}

void RemoteAccess::fail(std::string_view reason) const {
    throw TemporaryError("cannot fetch {}: {}", url_, reason);
}

}  // namespace ciorch::git
