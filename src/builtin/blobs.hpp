#pragma once

#include <map>
#include <memory>
#include <string>

#include "ciorch/net/http.hpp"
#include "ciorch/protocol/job_storage.hpp"

namespace ciorch::builtin {

/// The part of Azure's blob storage that the toolkit uses. A blob's URL cannot be guessed, and is all that a client
/// needs.
class Blobs {
public:
    static constexpr std::string_view path_prefix = "/blobs/job/";

    Blobs(protocol::JobStorage& storage, std::string base_url) : storage_(storage), base_url_(std::move(base_url)) {}

    /// Returns the URL to upload to. `name` is the caller's own, for take_upload().
    std::string expect_upload(const std::string& name);
    /// Adds the request's body at `offset`.
    net::Response write_at(const std::string& name, std::uint64_t offset, const net::Request& request);
    /// Throws Error unless the upload is complete and has `size` bytes.
    os::Fd take_upload(const std::string& name, double size);
    /// Returns the URL to download from.
    std::string offer(os::Fd file, StringMap headers = {});

    net::Response handle(const net::Request& request);

private:
    struct Blob {
        os::Fd file;
        StringMap headers;
        bool takes_upload = false;
        /// Uploaded and not yet listed, by their ids.
        std::map<std::string, os::Fd> blocks;
    };

    Blob& upload_named(const std::string& name);
    /// Has the body read into a file, and that given to `keep`.
    net::Response receive(const net::Request& request, unsigned status, std::function<void(os::Fd)> keep);
    os::Fd assemble(Blob& blob, const std::string& block_list);

    protocol::JobStorage& storage_;
    std::string base_url_;
    /// By the last segment of the URL.
    std::map<std::string, std::shared_ptr<Blob>> blobs_;
    StringMap uploads_;
};

}  // namespace ciorch::builtin
