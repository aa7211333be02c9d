#include "ciorch/store/caches.hpp"

#include <thread>

#include "support/project.hpp"

using namespace ciorch;

namespace {

struct SomeCaches {
    bool add(const std::string& scope, const std::string& key, const std::string& version = "v") const {
        std::this_thread::sleep_for(Duration(15));  // file times tick coarsely
        const os::Fd file = os::make_unnamed_file(project.out());
        os::write_all(file.get(), std::string(100, 'x'), key);
        return caches.add(scope, {key, version}, file.get(), {});
    }

    std::string find(const Strings& keys, const Strings& scopes = {"feature", "main"}) const {
        const auto hit = caches.find(scopes, keys, {"v"});
        return hit ? hit->entry.key : "";
    }

    /// Runs it in the folder of the entries.
    std::string shell(const std::string& script) const {
        return project.shell(fmt::format("cd '{}'/caches/* && {}", project.state().native(), script));
    }

    test::Project project;
    std::unique_ptr<store::BlobStore> blobs = store::open_blob_store({project.state(), project.state()});
    store::Caches caches = store::Caches::of_repository(*blobs, system_clock(), "r");
};

}  // namespace

TEST_CASE("a cache is looked up by branch and then key and then age") {
    const SomeCaches some;
    for (const char* key : {"pip-1", "pip-1-b", "pip-2", "npm-1"}) some.add("main", key);
    some.add("other", "pip-3");
    some.add("main", "pip-4", "other version");
    CHECK(some.find({"pip-1"}) == "pip-1");
    CHECK(some.find({"pip-9", "pip-", "npm-"}) == "pip-2");
    CHECK(some.find({"pip-3"}).empty());

    some.add("feature", "pip-0");
    CHECK(some.find({"pip-1", "pip-"}) == "pip-0");
    CHECK(some.find({"pip-0"}, {"main"}).empty());
    CHECK_FALSE(some.add("main", "pip-1"));
}

TEST_CASE("eviction takes the idle and then the least recently used") {
    const SomeCaches some;
    for (const char* key : {"a", "b", "c"}) some.add("main", key);
    std::this_thread::sleep_for(Duration(15));
    some.find({"a"});
    CHECK(some.caches.evict({.size = 250}) == 100);
    CHECK(some.find({"b"}).empty());
    CHECK(some.find({"a"}) + some.find({"c"}) == "ac");

    some.shell("touch -d '8 days ago' *.json");
    CHECK(some.caches.evict({}) == 200);
    CHECK(some.shell("ls").empty());
}

TEST_CASE("a damaged entry is a miss and can be saved again") {
    const SomeCaches some;
    some.add("main", "key");
    some.shell(GENERATE("truncate -s 50 *.data", "printf y | dd of=$(echo *.data) conv=notrunc status=none",
                        "rm *.data", "truncate -s 9 *.json", "rm *.json"));
    CHECK(some.find({"key"}).empty());
    CHECK(some.add("main", "key"));
    CHECK(some.find({"key"}) == "key");
}
