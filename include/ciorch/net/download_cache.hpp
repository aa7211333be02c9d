#pragma once

#include "ciorch/net/signed_transfer.hpp"

namespace ciorch::net {

/// Local copies of a bucket's objects, which any number of processes may use at once. It decides nothing about who may
/// read one: a caller knows an object only once the server has named it.
class DownloadCache {
public:
    /// The copies that were used least lately go when all would come to more than `capacity` bytes.
    DownloadCache(Path folder, std::uint64_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

    /// Of those who ask at the same time, one downloads it. Others share the file, so it must not be changed. The
    /// arguments are those of download(). Throws Error.
    os::Fd open(const RemoteObject& object, const std::function<std::string()>& renew_url,
                const TransferOptions& options) const;

private:
    void make_room(std::uint64_t size) const;

    Path folder_;
    std::uint64_t capacity_;
};

}  // namespace ciorch::net
