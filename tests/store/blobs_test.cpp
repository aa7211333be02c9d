// The contract of BlobStore, and what is built on it.

#include <future>
#include <set>
#include <thread>

#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/caches.hpp"

#include "support/storage.hpp"

using namespace ciorch;
using namespace ciorch::store;

namespace {

/// Counts the blobs that are opened, looked up or listed.
class CountingBlobs final : public BlobStore {
public:
    os::Fd new_file() override { return inner_->new_file(); }
    void check_room(std::uint64_t size) override { inner_->check_room(size); }
    Draft stage(int file) override { return inner_->stage(file); }
    Result<Draft> share(const std::string& key) override { return inner_->share(key); }
    Strings keys(const std::string& prefix) override { return inner_->keys(prefix); }
    void write(const std::string& key, std::string_view bytes) override { inner_->write(key, bytes); }
    Appender open_to_append(const std::string& key) override { return inner_->open_to_append(key); }
    void touch(const std::string& key, std::optional<Timestamp> time) override { inner_->touch(key, time); }
    void remove(const std::string& key) override { inner_->remove(key); }
    Lock lock(const std::string& prefix) override { return inner_->lock(prefix); }
    bool is_locked(const std::string& prefix) override { return inner_->is_locked(prefix); }

    Result<os::Fd> open(const std::string& key) override {
        ++count;
        return inner_->open(key);
    }

    Result<std::string> read_part(const std::string& key, std::uint64_t offset, std::uint64_t size) override {
        ++count;
        return inner_->read_part(key, offset, size);
    }

    std::optional<Info> find(const std::string& key) override {
        ++count;
        return inner_->find(key);
    }

    Strings list(const std::string& prefix) override {
        Strings names = inner_->list(prefix);
        count += names.size();
        return names;
    }

    os::Fd file_with(std::string_view bytes) {
        os::Fd file = new_file();
        os::write_all(file.get(), bytes, "a blob");
        return file;
    }

    std::size_t count = 0;

private:
    test::Project project_;
    std::unique_ptr<BlobStore> inner_ = open_blob_store(test::new_storage(project_), system_clock());
};

}  // namespace

TEST_CASE("blobs are put once, written over, appended to, listed and removed") {
    CountingBlobs blobs;
    const std::string prefix = GENERATE("runs/1", "caches/a");
    CHECK(blobs.put(prefix + "/x/data", blobs.file_with("first").get()));
    CHECK_FALSE(blobs.put(prefix + "/x/data", blobs.file_with("second").get()));
    CHECK(blobs.put(prefix + "/copy", blobs.open(prefix + "/x/data")->get()));
    CHECK(blobs.read(prefix + "/copy") == "first");
    blobs.write(prefix + "/note", "a");
    blobs.write(prefix + "/note", "b");
    blobs.open_to_append(prefix + "/note")("cd");
    CHECK(blobs.read(prefix + "/note") == "bcd");
    CHECK(blobs.find(prefix + "/note").value().size == 3);
    CHECK(blobs.read_part(prefix + "/note", 1, 1) == "c");
    CHECK(blobs.read_part(prefix + "/note", 7, 1) == "");
    blobs.touch(prefix + "/note", 1'000'000'000'123);
    CHECK(blobs.find(prefix + "/note").value().touched_at == 1'000'000'000'123);
    blobs.write(prefix + "0/empty", "");
    CHECK(blobs.read(prefix + "0/empty") == "");
    blobs.open_to_append(prefix + "0/empty")("e");
    CHECK(blobs.share(prefix + "0/empty").value().put(prefix + "0/shared"));
    CHECK_FALSE(blobs.share(prefix + "0/missing"));
    CHECK_THAT(blobs.keys(prefix),
               Catch::Matchers::UnorderedEquals(Strings{prefix + "/x/data", prefix + "/copy", prefix + "/note"}));
    CHECK_THAT(blobs.list(prefix), Catch::Matchers::UnorderedEquals(Strings{"x", "copy", "note"}));
    CHECK_THROWS_AS(blobs.check_room(std::uint64_t{1} << 62U), TemporaryError);
    blobs.remove(prefix);
    CHECK_FALSE(blobs.find(prefix + "/x/data"));
    CHECK_FALSE(blobs.open(prefix + "/note"));
    CHECK(blobs.list(prefix).empty());
    CHECK(blobs.read(prefix + "0/shared") == "e");
}

TEST_CASE("the lock of some blobs has one holder at a time") {
    CountingBlobs blobs;
    BlobStore::Lock held = blobs.lock("runs/1");
    CHECK(blobs.is_locked("runs/1"));
    CHECK_FALSE(blobs.is_locked("runs/2"));
    auto second = std::async(std::launch::async, [&] { blobs.lock("runs/1"); });
    CHECK(second.wait_for(Duration(50)) == std::future_status::timeout);
    held.reset();
    second.get();
    CHECK_FALSE(blobs.is_locked("runs/1"));
}

TEST_CASE("the hundredth artifact or cache costs no more blobs than the second") {
    CountingBlobs blobs;
    const Artifacts artifacts(blobs, system_clock(), 1);
    const Caches caches = Caches::of_repository(blobs, system_clock(), "r");
    std::set<std::size_t> costs;
    for (int i = 0; i < 100; ++i) {
        const std::string name = fmt::format("a{}.", i);
        blobs.count = 0;
        artifacts.add({.name = name, .cell = name}, blobs.file_with("x").get(), protocol::IfNameTaken::fail, 10);
        CHECK(artifacts.named(name).size() == 1);
        CHECK_FALSE(caches.find({"main"}, {name}, {"v"}));
        CHECK(caches.add("main", {name, "v"}, blobs.file_with("x").get(), {}));
        CHECK(caches.find({"main"}, {name}, {"v"}));
        if (i > 0) costs.insert(blobs.count);
    }
    CHECK(costs.size() == 1);
}

TEST_CASE("artifacts and caches that have no index yet are found, and stay found once they have one") {
    CountingBlobs blobs;
    const Artifacts artifacts(blobs, system_clock(), 1);
    const Caches caches = Caches::of_repository(blobs, system_clock(), "r");
    const auto add = [&](const std::string& name) {
        artifacts.add({.name = name, .cell = "c"}, blobs.file_with("x").get(), protocol::IfNameTaken::fail, 10);
        caches.add("main", {name, "v"}, blobs.file_with("x").get(), {});
    };
    add("old");
    blobs.remove("runs/1/artifacts/index");
    for (const char* name : {"/index", "/usage"}) blobs.remove("caches/" + blobs.list("caches").at(0) + name);
    for (const char* name : {"new", "newer"}) {
        CHECK_THROWS_WITH(add("old"), has("already has an artifact"));
        CHECK(caches.find({"main"}, {"ol"}, {"v"}));
        add(name);
    }
    CHECK(artifacts.of_cell("c").size() == 3);
}

TEST_CASE("a cache that passes its cap by a save loses its oldest entries") {
    CountingBlobs blobs;
    const Caches caches = Caches::of_repository(blobs, system_clock(), "r");
    for (const char* key : {"a", "b", "c"}) {
        std::this_thread::sleep_for(Duration(15));  // file times tick coarsely
        caches.add("main", {key, "v"}, blobs.file_with("12345").get(), {.size = 10});
    }
    CHECK_FALSE(caches.has("main", {"a", "v"}));
    CHECK(caches.has("main", {"b", "v"}));
    CHECK(caches.has("main", {"c", "v"}));
}
