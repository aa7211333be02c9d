#pragma once

#include <functional>
#include <string>

#include "ciorch/protocol/supplies.hpp"

namespace ciorch::coordinator {

/// The files of one remote repository at the commits that have been asked for, shared by all runs. All of it throws
/// Error.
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
    Path unpack(const std::string& commit) const;

    std::string url_;
    std::string token_;
    Path folder_;
    os::Fd lock_;
};

}  // namespace ciorch::coordinator
