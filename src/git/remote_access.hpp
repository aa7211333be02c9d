#pragma once

#include <string>

#include "ciorch/git/repository.hpp"

namespace ciorch::git {

/// Runs a mirror's commands that reach its remote. Credentials travel in the environment, and an SSH key in a file with
/// no name, so that neither a crash nor a backup leaves it anywhere.
class RemoteAccess {
public:
    RemoteAccess(const Path& mirror, const Remote& remote);

    /// Gives git the `options`, the URL and then the `refs`. Returns its output, or its message. Throws
    /// TemporaryError when the server stalls.
    Result<std::string> attempt(Strings options, const Strings& refs) const;
    /// Throws TemporaryError with the message.
    std::string run(const Strings& options, const Strings& refs) const;
    [[noreturn]] void fail(std::string_view reason) const;

private:
    void use_http_credentials(const Remote& remote);
    void use_ssh(const Path& mirror, const Remote& remote);
    std::string explain(const os::Captured& done) const;

    std::string url_;
    Git git_;
    Strings secrets_;
    std::vector<os::Fd> ssh_files_;
};

}  // namespace ciorch::git
