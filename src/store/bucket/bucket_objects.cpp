#include "bucket_objects.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/os/file_parts.hpp"
#include "ciorch/os/trees.hpp"

namespace ciorch::store {
namespace {

using User = net::Bucket::User;

std::string checksum_of_bytes(std::string_view bytes) {
    Checksum checksum;
    checksum.add(bytes);
    return checksum.hex();
}

Piece piece_of(const ObjectRecord& object) {
    return {.size = object.size, .object = object.name, .checksum = object.checksum};
}

net::Bucket::Upload upload_of(const ObjectRecord& object) {
    return {object.name, object.upload, object.size};
}

}  // namespace

BucketObjects::BucketObjects(const Storage& storage, Catalogue& catalogue)
    : mark_(storage.bucket_mark()),
      catalogue_(catalogue),
      bucket_(storage.settings.bucket),
      copies_(storage.data.received(), std::uint64_t{4} << 30U) {}

Piece BucketObjects::upload(const std::string& bytes) {
    check_presence();
    ObjectRecord object = catalogue_.add_object({.size = bytes.size(), .checksum = checksum_of_bytes(bytes)});
    bucket_.put(object.name, bytes);
    object.is_complete = true;
    catalogue_.update_object(object);
    return piece_of(object);
}

Piece BucketObjects::upload(int file) {
    const std::uint64_t size = os::size_of(file);
    if (net::part_count_for(size) <= 1) return upload(os::read_at(file, 0, size));
    ObjectRecord object = begin_parts({.size = size, .checksum = os::checksum_of(file)});
    const auto sign = [&](std::size_t first) { return bucket_.urls_for_parts(upload_of(object), first, User::server); };
    finish_parts(object, net::upload_parts(file, sign, {bucket_.settings().ca_file}));
    return piece_of(object);
}

ObjectRecord BucketObjects::begin_parts(ObjectRecord object) {
    check_presence();
    object = catalogue_.add_object(std::move(object));
    object.upload = bucket_.begin_upload(object.name);
    catalogue_.update_object(object);
    return object;
}

void BucketObjects::finish_parts(ObjectRecord& object, const Strings& tags) {
    if (object.is_complete) return;
    if (tags.size() != net::part_count_for(object.size)) throw Error("the upload has another number of parts");
    bucket_.finish_upload(upload_of(object), tags);
    object.upload.clear();
    object.is_complete = true;
    catalogue_.update_object(object);
}

std::string BucketObjects::read(const Piece& piece, std::uint64_t offset, std::uint64_t size) {
    check_presence();
    std::string bytes = bucket_.read(piece.object, offset, size);
    if (size == piece.size && checksum_of_bytes(bytes) != piece.checksum)
        throw net::LostObject("the object {} in the bucket is damaged", piece.object);
    return bytes;
}

os::Fd BucketObjects::open(const Piece& piece) {
    check_presence();
    const auto sign = [&] { return bucket_.url_to_read(piece.object, User::server); };
    return copies_.open({piece.object, piece.size, piece.checksum, sign()}, sign, {bucket_.settings().ca_file});
}

BlobStore::Draft BucketObjects::draft_of(std::vector<Piece> pieces) {
    return {pieces.back().start + pieces.back().size, pieces.size() == 1 ? pieces.front().checksum : "",
            [this, pieces = std::move(pieces)](const std::string& key) { return catalogue_.add(key, pieces); }};
}

void BucketObjects::check_last_probe() {
    bucket_.check_last_call();
    if (ownership_ == Ownership::other)
        throw net::BucketError("{} lacks the object {}, so it is not the bucket of this database",
                               bucket_.settings().url, mark_);
}

void BucketObjects::check_presence() {
    try {
        check_last_probe();
        if (ownership_ == Ownership::own) return;
    } catch (const net::BucketError&) {  // NOLINT(bugprone-empty-catch): it may be back
    }
    probe();
}

void BucketObjects::probe() {
    ownership_ = bucket_.size_of(mark_) ? Ownership::own : Ownership::other;
    check_last_probe();
}

std::optional<net::RemoteObject> BucketObjects::locate(const std::string& key, const std::string& disposition) {
    const auto info = bucket_.settings().is_direct ? catalogue_.find(key) : std::nullopt;
    if (!info || info->size < net::smallest_direct_transfer) return std::nullopt;
    const std::vector<Piece> pieces = catalogue_.pieces(key, 0, 1);
    if (pieces.empty() || pieces.front().object.empty() || pieces.front().size != info->size) return std::nullopt;
    const Piece& whole = pieces.front();
    return net::RemoteObject{whole.object, whole.size, whole.checksum,
                             bucket_.url_to_read(whole.object, User::client, disposition)};
}

std::string BucketObjects::begin_upload(const std::string& owner, std::uint64_t size) {
    if (!bucket_.settings().is_direct || size < net::smallest_direct_transfer) return {};
    return begin_parts({.size = size, .owner = owner}).name;
}

ObjectRecord BucketObjects::object_of(const std::string& owner, const std::string& name) {
    auto object = catalogue_.find_object(name);
    if (!object || object->owner != owner) throw Error("the job has no upload '{}'", printable(name));
    return std::move(*object);
}

Strings BucketObjects::sign_parts(const std::string& owner, const std::string& object, std::size_t first) {
    const ObjectRecord found = object_of(owner, object);
    if (found.is_complete) throw Error("the upload has ended");
    return bucket_.urls_for_parts(upload_of(found), first, User::client);
}

void BucketObjects::finish_upload(const std::string& owner, const std::string& object, const Strings& tags,
                                  const std::string& checksum) {
    ObjectRecord found = object_of(owner, object);
    found.checksum = checksum;
    finish_parts(found, tags);
}

BlobStore::Draft BucketObjects::uploaded(const std::string& owner, const std::string& object) {
    const ObjectRecord found = object_of(owner, object);
    if (!found.is_complete) throw Error("the upload has not ended");
    return draft_of({piece_of(found)});
}

void BucketObjects::move_logs(Duration idle) {
    constexpr std::uint64_t object_size = std::uint64_t{8} << 20U;
    for (std::string last;;) {
        const auto logs = catalogue_.logs_to_move(last, idle, object_size);
        if (logs.empty()) return;
        last = logs.back().first;
        for (auto [key, start] : logs) {
            for (bool has_more = true; has_more;) {
                std::string bytes;
                for (const Piece& piece : catalogue_.pieces(key, start, object_size)) {
                    if (piece.awaits_move && piece.start == start + bytes.size()) bytes += piece.bytes;
                }
                if (bytes.empty()) break;
                has_more = bytes.size() >= object_size;
                Piece whole = upload(bytes);
                whole.start = std::exchange(start, start + whole.size);
                catalogue_.join_pieces(key, whole);
            }
        }
    }
}

std::size_t BucketObjects::remove_unused_objects(Duration grace) {
    check_presence();
    catalogue_.mark_unused_as_removed(grace);
    std::size_t count = 0;
    for (auto objects = catalogue_.removed_objects(); !objects.empty(); objects = catalogue_.removed_objects()) {
        for (const ObjectRecord& object : objects) {
            if (!object.upload.empty()) bucket_.abort_upload(upload_of(object));
            bucket_.remove(object.name);
            catalogue_.forget_object(object.name);
            ++count;
        }
    }
    return count;
}

}  // namespace ciorch::store
