#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ciorch/git/git.hpp"
#include "ciorch/protocol/supplies.hpp"

namespace ciorch::coordinator {

/// The files of one remote repository at the commits that have been asked for. All runs share them, but each gets them
/// only if the server has let its token read the repository, or lets that be read with none. All of it throws Error.
class Mirror {
public:
    /// Waits for other users of the same repository, and keeps them out while it lives. `token` may be empty.
    Mirror(const Path& root, std::string_view base_url, const std::string& repository, std::string token);

    /// Asks the server what a branch or tag means now; when it does not answer, what it last meant will do.
    protocol::Fetched fetch(const std::string& ref) const;
    /// Whether fetch() can do without the server.
    bool has(const std::string& ref) const;

private:
    /// Holds the commit that a branch or tag last meant.
    Path note_of(const std::string& ref) const;
    /// Exists once the server has accepted the token. Its time is that of the last check.
    Path permit_of(const std::string& token) const;
    bool has_recent_permit() const;
    void record_permit() const;
    /// Fails when the server cannot be reached and has() holds for `wanted`. Throws for any other failure.
    Result<std::optional<git::RemoteRef>> ask_server(const std::string& ref, const std::string& wanted) const;
    Path unpack(const std::string& commit) const;

    std::string url_;
    std::string token_;
    Path folder_;
    os::Fd lock_;
};

}  // namespace ciorch::coordinator
