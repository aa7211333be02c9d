#pragma once

#include "ciorch/protocol/job_storage.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::coordinator {

/// With the forms of some calls for a job whose bytes go to and from the bucket directly.
class StoredJobStorage : public protocol::JobStorage {
public:
    /// These two are unset when the ordinary call must be made.
    virtual std::optional<std::pair<protocol::CacheEntry, net::RemoteObject>> locate_cache(const Strings& keys,
                                                                                           const Strings& versions) = 0;
    virtual std::optional<net::RemoteObject> locate_artifact(const std::string& run_id, std::uint64_t id) = 0;

    virtual std::string save_uploaded_cache(const protocol::CacheEntry& entry,
                                            const store::BlobStore::Draft& draft) = 0;
    /// It takes the digest from `artifact` too.
    virtual protocol::Artifact save_uploaded_artifact(protocol::Artifact artifact, const store::BlobStore::Draft& draft,
                                                      protocol::IfNameTaken policy) = 0;
};

/// For workers on the coordinator's machine, which work on the store's files directly.
protocol::JobStorageFactory local_storage(const store::Home& home);
/// The same in a process that has the store open. Both arguments must outlive it.
std::unique_ptr<StoredJobStorage> local_storage(store::RunStore& store, const protocol::Assignment& assignment);

}  // namespace ciorch::coordinator
