#pragma once

// A bucket can neither append, lock nor refuse a deposed leader. So the database says what each blob is, and the bucket
// only holds objects that never change, under random names.
//
// A blob is a row of pieces. Each has its bytes in the database, or is one object, which several blobs may share. An
// object is recorded before it is uploaded, and is marked as removed before it is deleted. So a server that has lost
// the lease can add or delete only objects that no blob will ever have.

#include "ciorch/store/blob_store.hpp"

#include "../sql/database.hpp"

namespace ciorch::store {

struct Piece {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    /// Of a log, until it is in the bucket.
    bool awaits_move = false;
    /// These two are empty when it has `bytes`.
    std::string object;
    std::string checksum;
    std::string bytes;
};

struct ObjectRecord {
    std::string name;
    std::uint64_t size = 0;
    std::string checksum;
    /// The client that uploads it, if one does.
    std::string owner;
    /// The bucket's id of an upload in parts that has not ended.
    std::string upload;
    bool is_complete = false;
};

/// For any thread. All of it throws as a Database does.
class Catalogue {
public:
    Catalogue(const Storage& storage, const Clock& clock);

    /// False when the key is taken.
    bool add(const std::string& key, const std::vector<Piece>& pieces);
    void replace(const std::string& key, std::string_view bytes);
    void append(const std::string& key, std::string_view bytes, bool awaits_move);
    void touch(const std::string& key, Timestamp time);
    /// These two also cover the keys below it.
    void remove(const std::string& key);
    std::optional<BlobStore::Info> find(const std::string& key);
    Strings keys_below(const std::string& prefix);
    /// Those that hold that range, or else the last. None when there is no such blob.
    std::vector<Piece> pieces(const std::string& key, std::uint64_t offset = 0, std::uint64_t size = UINT64_MAX);

    /// The keys after `after`, in order, with where their first piece that awaits its move starts.
    std::vector<std::pair<std::string, std::uint64_t>> logs_to_move(const std::string& after, Duration idle,
                                                                    std::uint64_t large_size);
    /// Puts it in place of the pieces that it covers, unless they have gone.
    void join_pieces(const std::string& key, const Piece& whole);

    /// Gives it its name.
    ObjectRecord add_object(ObjectRecord object);
    void update_object(const ObjectRecord& object);
    /// Unset for one that is marked as removed.
    std::optional<ObjectRecord> find_object(const std::string& name);
    void mark_unused_as_removed(Duration grace);
    /// Some of them.
    std::vector<ObjectRecord> removed_objects();
    void forget_object(const std::string& name);

private:
    void insert(const std::string& key, const Piece& piece, Timestamp time);
    std::vector<ObjectRecord> objects_where(std::string_view condition, Database::Arguments arguments);

    const Clock& clock_;
    Database database_;
};

}  // namespace ciorch::store
