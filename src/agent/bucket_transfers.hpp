#pragma once

// Large files go to and from a server's bucket directly. Each of these gives nothing where that is not possible, and
// the file then goes through the server, which knows best what has gone wrong.
//
// An upload is `begin_upload`, `sign_upload` for its parts, `finish_upload`, and then `keep_uploaded_cache` or
// `keep_uploaded_artifact`. A download is `find_cache` or `open_artifact` with a further argument `true`, to which the
// answer may be an `object` in place of a file.

#include "ciorch/net/download_cache.hpp"

#include "forwarding_storage.hpp"

namespace ciorch::agent {

class BucketTransfers {
public:
    /// `server` must outlive it.
    BucketTransfers(const Caller& server, const Path& folder, std::uint64_t capacity, Path ca_file);

    struct Uploaded {
        std::string object;
        /// Of an artifact.
        std::string digest;
    };
    /// `method` is the one that would send it to the server.
    std::optional<Uploaded> upload(std::string_view method, int file) const;
    /// `answer` has the `object`, and `ask_again` repeats the call that has given it. The file is the job's own.
    os::Fd download(const Json& answer, const std::function<Json()>& ask_again) const;

private:
    const Caller& server_;
    Path folder_;
    net::DownloadCache copies_;
    net::TransferOptions options_;
};

}  // namespace ciorch::agent
