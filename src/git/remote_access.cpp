#include "remote_access.hpp"

#include <algorithm>
#include <charconv>

#include "ciorch/base/encoding.hpp"

#include "bare.hpp"
#include "process.hpp"

namespace ciorch::git {
namespace {

/// Once all has arrived, git checks it in silence, which takes minutes for a long history.
constexpr Duration checking_limit = std::chrono::minutes(30);

std::string unescape(std::string_view text) {
    std::string bytes;
    for (std::size_t i = 0; i < text.size(); ++i) {
        unsigned char code = 0;
        const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                               std::from_chars(&text[i + 1], &text[i + 2] + 1, code, 16).ptr == &text[i + 2] + 1;
        bytes += is_escape ? static_cast<char>(code) : text[i];
        if (is_escape) i += 2;
    }
    return bytes;
}

/// ssh splits the value of an option at spaces, and expands `%`.
std::string ssh_file_option(std::string_view name, const Path& file) {
    const std::string escaped =
        replace_all(replace_all(replace_all(file.native(), "\\", "\\\\"), "\"", "\\\""), "%", "%%");
    return fmt::format("{}=\"{}\"", name, escaped);
}

bool is_progress(const std::string& line) {
    const bool is_counter =
        line.contains(" objects: ") || line.contains(" deltas: ") || line.starts_with("remote: Total");
    return is_counter || line.starts_with("From ") || (line.contains(" -> ") && !line.starts_with('!'));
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
      stall_limit_(remote.stall_limit),
      // With a pack for each fetch, a kill never leaves a commit without its files.
      git_(git_at(mirror).with_variable("GIT_ASKPASS", "").with_config("fetch.unpackLimit", "1")) {
    if (url_.starts_with("http://") || url_.starts_with("https://")) {
        use_http_credentials(remote);
    } else if (url_.contains(':') && !url_.starts_with("file:")) {
        use_ssh(mirror, remote);
    }
}

void RemoteAccess::use_http_credentials(const Remote& remote) {
    if (!remote.ca_file.empty()) git_ = git_.with_variable("GIT_SSL_CAINFO", std::filesystem::absolute(remote.ca_file));
    const std::string token(trim(remote.token));
    if (token.empty() && remote.url == url_) return;
    auto [key, header] = token_config(url_, token);
    std::string secret = token;
    if (token.empty()) {
        // git would pass a URL's own credentials on to its helper in a command line.
        const std::string login =
            unescape(remote.url.substr(url_.find("://") + 3, remote.url.size() - url_.size() - 1));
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
        return std::filesystem::canonical("/proc/self") / "fd" / std::to_string(file);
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
    Process process(git_, options);
    process.end_input();
    Duration limit = stall_limit_;
    for (std::size_t searched = 0;;) {
        const Process::Wait outcome = process.wait(limit);
        if (outcome == Process::Wait::ended) break;
        if (outcome == Process::Wait::silent) give_up("no answer within " + format_duration(limit));
        constexpr std::string_view arrived = "Receiving objects: 100%";
        if (process.errors().find(arrived, searched) != std::string::npos) limit = checking_limit;
        searched = std::max(process.errors().size(), arrived.size()) - arrived.size();
    }
    os::Captured done = process.finish();
    // git only warns of the refs that it leaves out for this.
    if (done.errors.contains("shallow roots are not allowed")) return failed("it is a shallow clone");
    if (!done.status.ok()) return std::unexpected(explain(done));
    return std::move(done.output);
}

std::string RemoteAccess::explain(const os::Captured& done) const {
    if (done.errors.contains("terminal prompts disabled"))
        return secrets_.empty() ? "the server asks for credentials" : "the server refused the credentials";
    Strings lines = nonblank_lines(done.errors);
    std::erase_if(lines, is_progress);
    std::string text = lines.empty() ? done.status.describe() : join(lines, " ");
    for (const auto& secret : secrets_) text = replace_all(text, secret, "***");
    return abbreviate(printable(text), 2000);
}

std::string RemoteAccess::run(const Strings& options, const Strings& refs) const {
    auto output = attempt(options, refs);
    if (!output) give_up(output.error());
    return std::move(*output);
}

void RemoteAccess::give_up(std::string_view complaint) const {
    throw Error("cannot fetch {}: {}", url_, complaint);
}

}  // namespace ciorch::git
