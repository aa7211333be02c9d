#include <atomic>
#include <future>

#include "origin.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

Strings ids_of(const std::vector<git::Commit>& commits) {
    Strings ids;
    ids.reserve(commits.size());
    for (const auto& commit : commits) ids.push_back(commit.id);
    return ids;
}

}  // namespace

TEST_CASE("a mirror follows its remote from empty through force pushes and moved tags") {
    const Origin origin(GENERATE("sha1", "sha256"));
    const git::Repository mirror = origin.mirror();
    CHECK(mirror.refs().empty());
    CHECK(!mirror.read("refs/heads/main", {}, 1));
    mirror.fetch(false);
    CHECK(mirror.refs().empty());

    const std::string first = origin.change("git checkout -qb trunk; echo 1 > n");
    const std::string dropped = origin.change("echo 2 > n");
    origin.shell("git branch a; git branch gone; git tag -am one v1; git tag -am two outer v1; git tag blob HEAD:n");
    mirror.fetch(false);
    CHECK(mirror.default_branch() == "trunk");
    CHECK(mirror.refs() == StringMap{{"refs/heads/a", dropped},
                                     {"refs/heads/gone", dropped},
                                     {"refs/heads/trunk", dropped},
                                     {"refs/tags/outer", dropped},
                                     {"refs/tags/v1", dropped}});
    CHECK(mirror.read("refs/tags/outer", {}, 1)->commit.id == dropped);
    CHECK(!mirror.read("refs/tags/blob", {}, 1));

    origin.shell(
        "git reset -q --hard HEAD~; git branch -D a gone; git branch a/b; git tag -d outer; git tag -fam 1 v1");
    mirror.fetch(false);
    CHECK(mirror.refs() == StringMap{{"refs/heads/a/b", first}, {"refs/heads/trunk", first}, {"refs/tags/v1", first}});
    CHECK(mirror.read_file(dropped, "n", 9) == "2\n");

    origin.shell("git checkout -qb next");
    mirror.fetch(false);
    CHECK(mirror.default_branch() == "trunk");
    mirror.fetch(true);
    CHECK(mirror.default_branch() == "next");
    origin.shell("git branch -m last");
    mirror.fetch(false);
    CHECK(mirror.default_branch() == "last");
}

TEST_CASE("a mirror takes a new URL and refuses what it cannot copy") {
    const Origin origin;
    const std::string old = origin.change("touch a");
    origin.mirror().fetch(false);
    const auto mirror_of = [&](const Path& remote) {
        return git::Repository(origin.beside("mirror"), {.url = remote});
    };

    const Origin moved;
    const std::string fresh = moved.change("git checkout -qb other; touch b");
    moved.shell("git symbolic-ref HEAD refs/heads/unborn");
    const git::Repository mirror = mirror_of(moved.root());
    mirror.fetch(false);
    CHECK(mirror.default_branch() == "other");
    CHECK(mirror.refs() == StringMap{{"refs/heads/other", fresh}});
    CHECK(mirror.read(old, {}, 1));

    const Origin longer("sha256");
    longer.change("touch c");
    CHECK_THROWS_WITH(mirror_of(longer.root()).fetch(false), has("uses SHA-256"));
    CHECK_THROWS_WITH(mirror_of(origin.beside("nothing")).fetch(false), has("does not appear to be a git repository"));
    CHECK_THROWS_WITH(mirror_of("--upload-pack=touch").fetch(false), has("cannot fetch"));
    origin.change("touch d");
    origin.change("touch e");
    origin.shell(R"(git clone -q --depth 1 "file://$PWD" ../shallow)");
    CHECK_THROWS_WITH(mirror_of(origin.beside("shallow")).fetch(false), has("shallow clone"));
}

TEST_CASE("a mirror recovers from what a killed git leaves") {
    const Origin origin;
    origin.change("true");
    origin.shell("git branch gone");
    origin.mirror().fetch(false);
    const std::string next = origin.change("git branch -D gone > /dev/null");
    const std::string leftover =
        GENERATE("refs/heads/main.lock", "packed-refs.lock", "packed-refs.new", "refs/heads/main");
    os::write_file(origin.beside("mirror") / leftover, "");
    origin.mirror().fetch(false);
    CHECK(origin.mirror().refs() == StringMap{{"refs/heads/main", next}});
}

TEST_CASE("a mirror reads a commit and only the YAML files that are files") {
    const Origin origin;
    const std::string parent = origin.change("true");
    origin.shell(R"(
        mkdir -p w/tree.yml; cd w; touch tree.yml/in.yml notes.txt; printf one > a.yml; printf two > $'new\nline.yaml'
        head -c 3000000 /dev/zero | tr '\0' x > big.yml; ln -s a.yml link.yml; ln -s w ../linked; git add -A ..
        GIT_COMMITTER_DATE='2020-01-02T03:04:05+01:00' git commit -qm $'subject\n\nbody'; git tag refs/heads/absent
    )");
    const git::Repository mirror = origin.mirror();
    mirror.fetch(false);
    const auto contents = mirror.read("refs/heads/main", {"w", "linked", "none", "w/a.yml"}, 4);
    REQUIRE(contents);
    CHECK(contents->files == StringMap{{"w/a.yml", "one"}, {"w/big.yml", "xxxx"}, {"w/new\nline.yaml", "two"}});
    CHECK(contents->links == Strings{"w/link.yml", "linked"});
    const git::Commit& commit = contents->commit;
    CHECK(
        Strings{commit.id, commit.first_parent, commit.author_name, commit.author_email, commit.time, commit.message} ==
        Strings{origin.id("HEAD"), parent, "test", "test@example.com", "2020-01-02T03:04:05+01:00", "subject\n\nbody"});

    CHECK(mirror.read_file(commit.id, "./w/new\nline.yaml", 2) == "tw");
    CHECK_THAT(mirror.read_file(commit.id, "w/link.yml", 9).error(), has("is not a file"));
    CHECK_THAT(mirror.read_file(commit.id, "w/tree.yml", 9).error(), has("is not a file"));
    for (const char* path : {"linked/a.yml", "../w/a.yml", "--help", "w/a.yml\nHEAD"})
        CHECK_THAT(mirror.read_file(commit.id, path, 9).error(), has("there is no file"));

    for (const std::string& bad :
         Strings{"", "--all", "HEAD", "refs/heads/main~1", "refs/heads/absent", "refs/../HEAD", "refs/heads",
                 commit.id + "\n" + parent, std::string(40, '0'), origin.id("HEAD:w")}) {
        INFO(bad);
        CHECK(!mirror.read(bad, {"w"}, 9));
        CHECK_THAT(mirror.read_file(bad, "w/a.yml", 9).error(), has("there is no commit"));
        CHECK(!mirror.changed(bad, commit.id));
        CHECK(!mirror.merge_base(commit.id, bad));
        CHECK(!mirror.merge(commit.id, bad));
        CHECK(mirror.commits({}, bad, 9).empty());
        CHECK(mirror.commits({bad}, commit.id, 9).size() == 2);
        CHECK_THROWS_WITH(mirror.snapshot(bad, "refs/heads/main", origin.state()), has("there is no commit"));
    }
}

TEST_CASE("a snapshot takes just the names of refs that git allows") {
    const Origin origin;
    const std::string commit = origin.change("true");
    const git::Repository mirror = origin.mirror();
    mirror.fetch(false);
    const git::Git git(origin.root(), os::environment_variables());
    CHECK(rc::check([&] {
        const auto piece =
            rc::gen::element<std::string>("a", "main", "/", ".", ".lock", "@", "{", "-", "é", "\n", "^", " ");
        const std::string ref = "refs/heads/" + join(*rc::gen::container<Strings>(any_below(5), piece), "");
        if (!git.ask({"check-ref-format", ref})) {
            RC_ASSERT_THROWS_AS(mirror.snapshot(commit, ref, origin.state()), Error);
            return;
        }
        RC_ASSERT(
            git.in(mirror.snapshot(commit, ref, origin.state()).folder).ask({"show-ref", "--verify", "--hash", ref}) ==
            commit);
    }));
}

TEST_CASE("a mirror compares and lists and merges commits") {
    const Origin origin;
    const std::string root = origin.change("echo 0 > n; seq 99 > old");
    const std::string renamed = origin.change("mv old new");
    const std::string base = origin.change("echo 1 > n");
    const std::string head = origin.change("git checkout -qb topic HEAD~2; touch t");
    const std::string clash = origin.change("echo 2 > n");
    const git::Repository mirror = origin.mirror();
    mirror.fetch(false);

    CHECK(mirror.changed(root, base) == Strings{"n", "new", "old"});
    CHECK(mirror.changed(root, root) == Strings{});
    CHECK(mirror.merge_base("refs/heads/main", clash) == root);
    CHECK(ids_of(mirror.commits({}, base, 9)) == Strings{root, renamed, base});
    CHECK(ids_of(mirror.commits({}, base, 2)) == Strings{renamed, base});
    CHECK(ids_of(mirror.commits({std::string(40, 'a'), base}, clash, 9)) == Strings{head, clash});

    CHECK(mirror.merge(base, clash).error() == "they conflict");
    const std::string merge = mirror.merge(base, head).value();
    CHECK(mirror.read(merge, {}, 1)->commit.time.substr(0, 19) ==
          origin.shell("TZ=UTC git log -1 --date=iso-strict-local --format=%cd " + head).substr(0, 19));
    CHECK(mirror.merge(base, head) == merge);
    const git::Snapshot snapshot = mirror.snapshot(merge, "refs/pull/7/merge", origin.state());
    CHECK(origin.in_checkout(snapshot, {.ref = "refs/pull/7/merge"}, "ls") == "n new t");
    CHECK(origin.in_checkout(snapshot, {.ref = "refs/pull/7/merge", .depth = 0}, "git rev-parse origin/main HEAD^2") ==
          base + " " + head);
}

TEST_CASE("a mirror gets a commit that no branch has") {
    const Origin origin;
    origin.change("true");
    const std::string request = origin.change("git checkout -q --detach; touch a");
    origin.shell("git update-ref refs/pull/1/head HEAD");
    const std::string loose = origin.change("touch b");
    origin.shell("git checkout -q main");
    const git::Repository mirror = origin.mirror();
    CHECK(mirror.fetch_commit(request, "refs/pull/1/head"));
    CHECK(!mirror.read(loose, {}, 1));
    CHECK(mirror.fetch_commit(loose, "refs/pull/2/head"));
    CHECK(!mirror.fetch_commit(std::string(40, 'a'), "refs/pull/1/head:refs/heads/forged"));
    CHECK(!mirror.fetch_commit("--all", ""));
    CHECK(mirror.refs().size() == 1);
    origin.shell("rm -rf .git");
    CHECK(mirror.fetch_commit(loose, ""));
    CHECK_THROWS_WITH(mirror.fetch_commit(std::string(40, 'a'), "refs/pull/1/head"), has("cannot fetch"));
}

TEST_CASE("a mirror's snapshot keeps its ref at the run's commit") {
    const Origin origin(GENERATE("sha1", "sha256"));
    const std::string first = origin.change("echo 1 > n");
    const std::string second = origin.change("echo 2 > n");
    origin.shell("git tag -am one v1; git branch a/b");
    const git::Repository mirror = origin.mirror();
    mirror.fetch(false);
    const auto after = [&](const std::string& commit, const std::string& ref, const std::string& script) {
        return origin.in_checkout(mirror.snapshot(commit, ref, origin.state()), {.ref = ref, .depth = 0}, script);
    };
    CHECK(after(first, "refs/heads/main", "cat n; git branch --show-current; git show origin/a/b:n") == "1 main 2");
    CHECK(after(second, "refs/tags/v1", "git cat-file -t v1") == "tag");
    CHECK(after(first, "refs/tags/v1", "git show v1:n") == "1");
    CHECK(after(first, "refs/heads/a", "git branch -r") == "origin/a origin/main");
    CHECK(git::Snapshot::remove_others(origin.state(), {}) == 4);
    CHECK(mirror.read(first, {}, 1));
}

TEST_CASE("repacking a mirror drops nothing and disturbs no reader") {
    const Origin origin;
    const std::string root = origin.change("echo root > a.yml");
    const git::Repository mirror = origin.mirror();
    mirror.fetch(false);
    std::atomic<bool> is_done = false;
    auto misreads = std::async(std::launch::async, [&] {
        int count = 0;
        for (int round = 0; round < 2000 && !is_done; ++round) count += mirror.read_file(root, "a.yml", 9) != "root\n";
        return count;
    });
    Strings commits;
    for (int n = 0; n < 30; ++n) {
        const std::string commit = origin.change(fmt::format("git reset -q --hard {}; echo {} > n", root, n));
        mirror.fetch(n % 10 == 9);
        append(commits, {commit, mirror.merge(root, commit).value()});
    }
    is_done = true;
    CHECK(misreads.get() == 0);
    CHECK(os::list_names(mirror.objects() / "pack").size() < 10);
    CHECK(std::stoi(origin.shell("git -C ../mirror count-objects")) == 1);
    for (std::size_t i = 0; i < commits.size(); ++i)
        CHECK(mirror.read_file(commits[i], "n", 9) == fmt::format("{}\n", i / 2));
}

TEST_CASE("a submodule that git is told to ignore is among the changes") {
    const Origin origin;
    origin.change(R"(printf '[submodule "s"]\npath = s\nurl = ./s\nignore = all\n' > .gitmodules)");
    origin.shell("mkdir s; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),s");
    origin.shell("git commit -qm add --allow-empty");
    CHECK(git::WorkingTree::find(origin.root()).changed_since("HEAD~") == Strings{"s"});
}

TEST_CASE("a setting reaches git whatever it holds") {
    const Origin origin;
    const git::Git plain(origin.root(), {{"PATH", os::environment_variable("PATH")}});
    const std::string value = GENERATE("", "it's a=b", "two\nlines \\ \"!");
    const git::Git git = plain.with_config("http.https://h/.name", value).with_config("a.b", "c");
    CHECK(git.ask({"config", "http.https://h/.name"}) == value);
}
