#include "ciorch/os/linux/tree_versions.hpp"

#include <random>

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

namespace fs = std::filesystem;

/// Names that sort between a folder and what it holds are the hard ones.
Path any_path(const Path& root, std::mt19937& random) {
    const Strings names{"a", "a.py", "a-b", "a-b.c", "a0", "b"};
    Path path = root;
    for (std::size_t depth = 1 + (random() % 3); depth > 0; --depth) path /= names[random() % names.size()];
    return path;
}

/// A change that cannot be made is left out.
void change_at_random(const Path& root, std::mt19937& random) {
    const Path path = any_path(root, random);
    std::error_code ignored;
    if (!fs::create_directories(path.parent_path(), ignored) && ignored) return;
    const std::uint64_t kind = random() % 6;
    if (kind < 2 && fs::is_regular_file(fs::symlink_status(path, ignored))) {
        os::append_to_file(path, "more");
        return;
    }
    fs::remove_all(path, ignored);
    if (kind < 3) os::write_file(path, std::to_string(random()));
    if (kind == 3) fs::create_symlink("/nowhere/" + std::to_string(random()), path);
    if (kind == 4) fs::create_hard_link(any_path(root, random), path, ignored);
}

StringMap content_of(const Path& root) {
    StringMap content;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
        if (entry.is_symlink()) {
            content[entry.path()] = fs::read_symlink(entry.path());
        } else {
            content[entry.path()] = fmt::format("{} {}", entry.last_write_time().time_since_epoch().count(),
                                                entry.is_directory() ? "folder" : os::read_file(entry.path()).value());
        }
    }
    return content;
}

}  // namespace

TEST_CASE("after random changes, folders go back to any version of them") {
    std::mt19937 random(GENERATE(range(0U, 10U)));
    const os::TemporaryFolder scratch(os::temp_directory_path(), "ciorch-");
    const Path root = scratch.path() / "files";
    os::make_folders(root);
    const os::TreeVersions versions(scratch.path() / "versions", {});
    std::map<std::string, StringMap> saved;
    for (int round = 0; round < 20; ++round) {
        for (int count = 0; count < 8; ++count) change_at_random(root, random);
        const std::string name = std::to_string(random() % 4);
        if (saved.contains(name) && random() % 3 > 0) {
            versions.restore(versions.load(name), {root}, [](const std::string&) { return std::nullopt; });
            REQUIRE(content_of(root) == saved[name]);
        } else {
            const os::TreeVersion version = versions.scan(name, {root}, 1U << 20U);
            saved[name] = content_of(root);
            CHECK(std::ranges::is_sorted(version.files, {}, &os::FileVersion::path));
            CHECK(version.below(root).size() == saved[name].size());
        }
        versions.keep_only({"0", "1", "2", "3"});
    }
}
