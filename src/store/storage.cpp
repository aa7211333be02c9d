#include "ciorch/store/storage.hpp"

#include "ciorch/net/bucket.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/store/record_file.hpp"

#include "sql/database.hpp"

namespace ciorch::store {
namespace {

/// The member names are the stored format.
struct RememberedStorage {
    StorageSettings settings;
    std::string id;
};
BOOST_DESCRIBE_STRUCT(RememberedStorage, (), (settings, id))

Path settings_file(const Home& home) {
    return home.server() / "storage.json";
}

RememberedStorage remembered_in(const Home& home) {
    if (!os::exists(settings_file(home))) return {};
    const auto remembered = read_record<RememberedStorage>(settings_file(home));
    if (!remembered) throw Error("{} is damaged or cannot be read", settings_file(home).string());
    return *remembered;
}

[[noreturn]] void refuse_other_storage(const Home& home) {
    throw Error(
        "the server of {} keeps its data in {}. Give 'ciorch serve' those settings again, and give local runs or "
        "another "
        "database another CIORCH_HOME. To use this folder for something else, remove {}",
        home.state.string(), last_storage_settings(home).describe(), settings_file(home).string());
}

Home data_folder(const Home& home, const std::string& name) {
    const Path folder = home.server() / "data" / name;
    return {folder, folder};
}

std::string fact(Database& database, std::string_view name) {
    return join(database.query("SELECT value FROM facts WHERE name = ?", {name}), "");
}

void set_fact(Database& database, std::string_view name, const std::string& value) {
    database.execute("INSERT INTO facts VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2", {name, value});
}

}  // namespace

std::string StorageSettings::describe() const {
    if (database.empty()) return has_bucket() ? bucket.url : "the state folder";
    return describe_database(database) + (has_bucket() ? " and " + bucket.url : "");
}

Storage::Storage(const Home& state_folder) : Storage(state_folder, {}, nullptr) {}

Storage::Storage(const Home& state_folder, StorageSettings its_settings, std::shared_ptr<LeaderLease> its_lease)
    : home(state_folder), data(state_folder), settings(std::move(its_settings)), lease(std::move(its_lease)) {
    home.create();
    if (!settings.is_external()) {
        if (os::exists(settings_file(home))) refuse_other_storage(home);
        return;
    }
    os::make_folders(home.server());
    os::make_private(home.server());
    data = data_folder(home, "sqlite");
    if (settings.database.empty()) data.create();
    Database database(Database::place_in(*this, data.catalogue()), catalogue_schema);
    id = fact(database, "id");
    // Or a server with a wrong setting would start empty, and tell the load balancer that it leads.
    if (const std::string earlier = remembered_in(home).id; !earlier.empty() && earlier != id)
        refuse_other_storage(home);
    if (id.empty()) set_up(database);
    if (!settings.database.empty()) data = data_folder(home, id);

    const std::string bucket = fact(database, "bucket");
    if (bucket.empty() && settings.has_bucket())
        throw Error(
            "the database's logs and artifacts are on a disk, and not in {}. To move them, run 'ciorch migrate --back "
            "DIR' with the old settings, and then migrate DIR to an empty database and the bucket",
            settings.bucket.url);
    if (bucket.empty() && !os::exists(data.state))
        throw Error("the database's logs and artifacts are on the disk of {}; several servers need a bucket",
                    fact(database, "machine"));
    if (bucket != settings.bucket.url) {
        if (!settings.has_bucket() || !net::Bucket(settings.bucket).size_of(bucket_mark()))
            throw Error("the logs and artifacts are in {}; set 'bucket.url' to that, or to a copy of it", bucket);
        if (lease || settings.database.empty()) set_fact(database, "bucket", settings.bucket.url);
    }
    data.create();
}

void Storage::set_up(Database& database) {
    if (!lease && database.is_postgres()) throw TemporaryError("no server has used {} yet", settings.describe());
    id = os::random_hex(8);
    if (settings.has_bucket())
        net::Bucket(settings.bucket).put(bucket_mark(), "ciorch keeps logs, artifacts and caches here.\n");
    if (database.is_postgres()) data_folder(home, id).create();
    database.transaction([&] {
        set_fact(database, "id", id);
        set_fact(database, "bucket", settings.bucket.url);
        set_fact(database, "machine", fmt::format("{}, in {}", os::host_name(), home.state.string()));
    });
}

StorageSettings last_storage_settings(const Home& home) {
    return remembered_in(home).settings;
}

void remember_storage(const Home& home, const StorageSettings& settings, const std::string& id) {
    const std::string text = json::write(RememberedStorage{settings, id});
    if (!settings.is_external() || os::read_file(settings_file(home)) == text) return;
    os::replace_file(settings_file(home), text);
    os::flush_to_disk(value_or_throw(os::open_to_read(settings_file(home))).get(), "the storage's settings");
}

}  // namespace ciorch::store
