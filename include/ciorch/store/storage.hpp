#pragma once

#include "ciorch/net/bucket_settings.hpp"
#include "ciorch/store/home.hpp"
#include "ciorch/store/leader_lease.hpp"

namespace ciorch::store {

/// The member names are the stored format.
struct StorageSettings {
    /// A URL of libpq; empty for SQLite.
    std::string database;
    net::BucketSettings bucket;

    bool has_bucket() const { return !bucket.url.empty(); }
    bool is_external() const { return !database.empty() || has_bucket(); }
    /// Such as "postgresql://db/ci and s3://ci". Throws as describe_database() does.
    std::string describe() const;
};
BOOST_DESCRIBE_STRUCT(StorageSettings, (), (database, bucket))

/// Where a RunStore and a Registry keep things. All of it throws Error.
class Storage {
public:
    /// In the state folder alone. It refuses one whose server has gone on to a database or a bucket.
    explicit Storage(const Home& state_folder);
    /// As the settings say. With no lease, PostgreSQL can only be read. It sets up a new database, and refuses a bucket
    /// or a state folder that does not have the database's files.
    Storage(const Home& state_folder, StorageSettings its_settings, std::shared_ptr<LeaderLease> its_lease);

    /// With the server's key, socket and locks.
    Home home;
    /// With all else that is on this machine. For external storage it is a folder within `home`, so that what that has
    /// held before stays as it is.
    Home data;
    StorageSettings settings;
    std::shared_ptr<LeaderLease> lease;
    /// Of external storage: the same for all servers that share it, and new after a migration or a restore.
    std::string id;

    /// The object by which a database knows its bucket, also under another name.
    std::string bucket_mark() const { return "ciorch-" + id; }

private:
    void set_up(class Database& database);
};

/// Those of the last server on this state; the defaults when it has had neither a database nor a bucket.
StorageSettings last_storage_settings(const Home& home);
/// From then on, the state folder refuses a Storage with another `id`.
void remember_storage(const Home& home, const StorageSettings& settings, const std::string& id);

/// Writes both databases to new SQLite files in `copy`, each as it is at one moment, and the registry first. It leaves
/// out one that does not exist, and changes neither, whatever its version.
void snapshot_databases(const Storage& storage, const Home& copy);

/// Each makes one database the same as the other's, all or nothing, and reads it back.
void copy_runs(const Storage& from, const Storage& to);
void copy_registry(const Storage& from, const Storage& to);

}  // namespace ciorch::store
