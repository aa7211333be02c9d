#include "ciorch/os/file_patterns.hpp"

#include "support/project.hpp"

using namespace ciorch;

namespace {

std::string found(const test::Project& project, const Strings& lines, os::SearchOptions options = {}) {
    Strings names;
    for (const auto& each : os::FilePatterns(lines, project.root(), project.root() / "home").find(options)) {
        names.push_back(each.path.lexically_relative(project.root()).string() + (each.is_folder ? "/" : ""));
    }
    return join(names, " ");
}

}  // namespace

TEST_CASE("file patterns find what GitHub's toolkit finds") {
    const test::Project project;
    project.shell("mkdir -p a/b home/c .hidden; touch top.txt a/1.txt a/2.log a/b/3.txt home/c/4 .hidden/5.txt");

    CHECK(found(project, {"*.txt"}) == "top.txt");
    CHECK(found(project, {"**/*.txt"}) == ".hidden/5.txt a/1.txt a/b/3.txt top.txt");
    CHECK(found(project, {"**/*.txt"}, {.includes_hidden = false}) == "a/1.txt a/b/3.txt top.txt");
    CHECK(found(project, {"a"}) == "a/ a/1.txt a/2.log a/b/ a/b/3.txt");
    CHECK(found(project, {"a"}, {.implies_descendants = false}) == "a/");
    CHECK(found(project, {"a/*/"}, {.implies_descendants = false}) == "a/b/");
    CHECK(found(project, {"a\n!a/b\n# top.txt\n!**/*.log"}) == "a/ a/1.txt");
    CHECK(found(project, {"a/**/*.txt", "!a/b", "./a/b/3.txt"}) == "a/1.txt a/b/3.txt");
    CHECK(found(project, {"~/c/*"}) == "home/c/4");
    CHECK(found(project, {"missing/**"}).empty());
}

TEST_CASE("a search ends at a link that leads back up") {
    const test::Project project;
    project.shell("mkdir a; touch a/f; ln -s .. a/up; ln -s nowhere a/broken");
    CHECK(found(project, {"**/f"}) == "a/f");
}

TEST_CASE("an unnamed file is published once and whole") {
    const test::Project project;
    const os::Fd file = os::make_unnamed_file(project.root());
    os::write_all(file.get(), "content", "the file");
    CHECK(os::list_folder(project.root()).empty());
    CHECK(os::publish_file(file.get(), project.root() / "name"));
    CHECK_FALSE(os::publish_file(file.get(), project.root() / "name"));
    CHECK(os::read_file(project.root() / "name") == "content");
}

TEST_CASE("removing a tree follows no link and minds no mode") {
    const test::Project project;
    project.shell(
        "mkdir -p gone/locked kept; touch gone/locked/f kept/f; ln -s ../kept gone/link; chmod 0 gone/locked");
    CHECK(os::remove_tree(project.root() / "gone"));
    CHECK(project.shell("find . | sort | xargs") == ". ./kept ./kept/f");
}
