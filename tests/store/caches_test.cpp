#include "ciorch/store/caches.hpp"

#include <thread>

#include "support/project.hpp"

using namespace ciorch;

namespace {

struct Shelf {
    bool add(const std::string& scope, const std::string& key, const std::string& version = "v") const {
        std::this_thread::sleep_for(Duration(15));  // file times tick coarsely
        const os::Fd file = os::make_unnamed_file(project.out());
        os::write_all(file.get(), std::string(100, 'x'), key);
        return caches.add(scope, {key, version}, file.get());
    }

    std::string find(const Strings& keys, const Strings& scopes = {"feature", "main"}) const {
        const auto hit = caches.find(scopes, keys, {"v"});
        return hit ? hit->entry.key : "";
    }

    test::Project project;
    store::Caches caches{project.root()};
};

}  // namespace

TEST_CASE("a cache is looked up by branch and then key and then age") {
    const Shelf shelf;
    for (const char* key : {"pip-1", "pip-1-b", "pip-2", "npm-1"}) shelf.add("main", key);
    shelf.add("other", "pip-3");
    shelf.add("main", "pip-4", "other version");
    CHECK(shelf.find({"pip-1"}) == "pip-1");
    CHECK(shelf.find({"pip-9", "pip-", "npm-"}) == "pip-2");
    CHECK(shelf.find({"pip-3"}).empty());

    shelf.add("feature", "pip-0");
    CHECK(shelf.find({"pip-1", "pip-"}) == "pip-0");
    CHECK(shelf.find({"pip-0"}, {"main"}).empty());
    CHECK_FALSE(shelf.add("main", "pip-1"));
}

TEST_CASE("eviction takes the idle and then the least recently used") {
    const Shelf shelf;
    for (const char* key : {"a", "b", "c"}) shelf.add("main", key);
    std::this_thread::sleep_for(Duration(15));
    shelf.find({"a"});
    CHECK(shelf.caches.evict({.size = 250}) == 100);
    CHECK(shelf.find({"b"}).empty());
    CHECK(shelf.find({"a"}) + shelf.find({"c"}) == "ac");

    shelf.project.shell("touch -d '8 days ago' *.json");
    CHECK(shelf.caches.evict({}) == 200);
    CHECK(os::list_folder(shelf.project.root()).empty());
}

TEST_CASE("a damaged entry is a miss and can be saved again") {
    const Shelf shelf;
    shelf.add("main", "key");
    shelf.project.shell(GENERATE("truncate -s 50 *.data", "printf y | dd of=$(echo *.data) conv=notrunc status=none",
                                 "rm *.data", "truncate -s 9 *.json", "rm *.json"));
    CHECK(shelf.find({"key"}).empty());
    CHECK(shelf.add("main", "key"));
    CHECK(shelf.find({"key"}) == "key");
}
