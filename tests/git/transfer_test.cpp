#include "ciorch/git/transfer.hpp"

#include <algorithm>
#include <future>

#include "ciorch/base/hash.hpp"

#include "origin.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::test;
using git::Sender;

namespace {

/// Makes a file that no compression shrinks.
constexpr const char* make_noise = "head -c 200000 /dev/urandom > ";
constexpr std::uint64_t noise_size = 200000;
constexpr std::uint64_t small_transfer = 5000;

git::Snapshot take(const Origin& origin, const std::string& folder = "project") {
    return git::Snapshot::take(git::WorkingTree::find(origin.beside(folder)), origin.beside("sources"));
}

std::string packed(const Origin& origin, const git::Snapshot& snapshot, const Strings& known = {}) {
    const os::TemporaryFolder folder(origin.out(), "");
    git::send_snapshot(snapshot, known, os::create_file(folder.path() / "transfer").get());
    return os::read_file(folder.path() / "transfer").value();
}

git::Snapshot unpacked(const git::Inbox& inbox, const std::string& bytes, Sender sender = Sender::untrusted,
                       const std::string& url = "") {
    const os::Fd file = os::make_unnamed_file(inbox.parent);
    os::write_all(file.get(), bytes, "a snapshot transfer");
    return git::receive_snapshot(inbox, file.get(), sender, url);
}

struct Delivery {
    git::Snapshot snapshot;
    std::size_t size = 0;
};

Delivery deliver(const Origin& origin, const git::Snapshot& snapshot, const git::Inbox& inbox,
                 Sender sender = Sender::untrusted) {
    const std::string bytes = packed(origin, snapshot, git::known_commits(inbox));
    return {unpacked(inbox, bytes, sender), bytes.size()};
}

/// The same transfer with `from` replaced in it, and with checksums that fit.
std::string altered(std::string_view transfer, const std::string& from, const std::string& to) {
    std::string result = std::string(take_line(transfer)) + "\n";
    Checksum checksum;
    while (!transfer.empty()) {
        const std::size_t size = parse_count(transfer.substr(0, 8)).value();
        const std::string piece = replace_all(transfer.substr(24, size), from, to);
        checksum.add(piece);
        result += fmt::format("{:08}{}{}", piece.size(), checksum.hex(), piece);
        transfer.remove_prefix(24 + size);
    }
    return result;
}

}  // namespace

TEST_CASE("an agent gets a mirror's snapshot and then only what is new") {
    const Origin origin(GENERATE("sha1", "sha256"));
    origin.change(
        fmt::format("{0}a; git add a; git commit -qm a; git tag -am one v1; git checkout -qb stale; {0}b", make_noise));
    const std::string first = origin.change("git checkout -q main; echo 1 > n");
    const git::Repository mirror = origin.mirror();
    const git::Inbox inbox{origin.state(), "team/app"};
    const auto send = [&](const std::string& commit) {
        mirror.fetch(false);
        return deliver(origin, mirror.snapshot(commit, "refs/heads/main", origin.beside("sources")), inbox,
                       Sender::trusted);
    };
    CHECK(git::known_commits(inbox).empty());
    CHECK(send(first).size > 2 * noise_size);
    const Delivery second = send(origin.change("echo 2 > n; echo more >> a"));
    CHECK(second.size < small_transfer);
    CHECK(git::known_commits(inbox).size() == 4);
    CHECK(git::known_commits(inbox).front() == second.snapshot.commit);
    CHECK(git::known_commits({origin.state(), "other"}).empty());

    origin.shell("rm -rf ../mirror ../sources");
    CHECK(git::Snapshot::remove_others(origin.state(), {second.snapshot.folder}) == 1);
    CHECK(origin.in_checkout(second.snapshot, {}, "cat n; git remote get-url --push origin") ==
          "2 file://" + origin.root().native());
    CHECK(origin.in_checkout(second.snapshot, {.depth = 0},
                             "git fsck --no-dangling; git rev-list --count --all; git cat-file -t v1") == "4 tag");
    for (const Path& folder : second.snapshot.all_folders()) CHECK(os::is_within(folder, origin.state()));
    git::Snapshot::remove_others(origin.state(), {});
    CHECK(os::list_names(origin.state()).empty());
}

TEST_CASE("a user's working tree builds on the mirror and travels on to an agent with its merge") {
    const Origin origin;
    origin.change(fmt::format("{}a", make_noise));
    origin.change("touch b");
    origin.shell(R"(git clone -q . ../user; cd ../user; git checkout -qb topic HEAD~; echo mine > n)");
    origin.change("touch ahead-of-the-user");
    origin.mirror().fetch(false);
    const git::Inbox inbox{origin.beside("daemon"), "app", origin.mirror().objects()};
    git::Snapshot taken = take(origin, "user");
    taken.can_push = true;
    const std::string merge = taken.merged_into("main").value();
    CHECK(origin.in_checkout(taken, {.commit = merge}, "ls") == "a b n");

    const std::string bytes = packed(origin, taken, git::known_commits(inbox));
    CHECK(bytes.size() < small_transfer);
    const git::Snapshot received = unpacked(inbox, bytes, Sender::untrusted, "https://me:secret@forge.invalid/app");
    CHECK(received.remote_url == "https://forge.invalid/app");
    const git::Snapshot onward = deliver(origin, received, {origin.state(), "app"}, Sender::trusted).snapshot;
    origin.shell("rm -rf ../user ../sources ../daemon ../mirror");
    for (const std::uint64_t depth : {0U, 1U}) {
        CHECK(origin.in_checkout(onward, {.commit = merge, .depth = depth},
                                 "ls; git push -q origin HEAD:refs/heads/x || echo refused") == "a b n refused");
    }
    CHECK(!onward.can_push);
    CHECK(origin.in_checkout(onward, {.commit = onward.merged_into("main").value()}, "ls") == "a b n");
}

TEST_CASE("a folder with no git or no commit is sent and its files only once") {
    const Origin origin;
    origin.shell(fmt::format("{}; {}a; echo 1 > n", GENERATE("true", "rm -rf .git"), make_noise));
    const git::Inbox inbox{origin.state(), "app", origin.beside("no-mirror/objects")};
    deliver(origin, take(origin), inbox);
    origin.shell("echo 2 > n");
    const Delivery second = deliver(origin, take(origin), inbox);
    CHECK(second.size < small_transfer);
    CHECK(origin.in_checkout(second.snapshot, {.depth = 0}, "ls; cat n") == "a n 2");
}

TEST_CASE("a shallow sender's commits are known only where the inbox has their history") {
    const Origin origin;
    for (const char* name : {"a", "b", "c"}) origin.change(fmt::format("touch {}", name));
    origin.shell(R"(git clone -q --depth 1 "file://$PWD" ../user; touch ../user/d)");
    const std::string count = "git rev-list --count HEAD";
    const git::Inbox inbox{origin.state(), "app"};
    const git::Snapshot shallow = deliver(origin, take(origin, "user"), inbox).snapshot;
    CHECK(git::known_commits(inbox).empty());
    CHECK(origin.in_checkout(shallow, {.depth = 0}, count) == "2");
    const git::Inbox agent{origin.beside("agent"), "app"};
    CHECK(origin.in_checkout(deliver(origin, shallow, agent, Sender::trusted).snapshot, {}, "ls") == "a b c d");
    CHECK(git::known_commits(agent).empty());

    CHECK(origin.in_checkout(deliver(origin, take(origin), inbox).snapshot, {.depth = 0}, count) == "3");
    const git::Snapshot filled = deliver(origin, take(origin, "user"), inbox).snapshot;
    CHECK(origin.in_checkout(filled, {.depth = 0}, count) == "4");
    CHECK(contains(git::known_commits(inbox), filled.commit));
}

TEST_CASE("submodules and large files travel with their uncommitted changes and once") {
    if (!has_program("git-lfs")) return;
    const Origin origin;
    origin.change(fmt::format(R"(
        git init -q ../sub; {0}../sub/noise; git -C ../sub add noise; git -C ../sub commit -qm one; git submodule -q add ../sub sub
        git lfs install --local > /dev/null; git lfs track '*.bin' > /dev/null; {0}a.bin)",
                              make_noise));
    origin.shell("echo edited > sub/f; echo new > b.bin");
    const auto take_with_filter = [&] {
        git::WorkingTree tree = git::WorkingTree::find(origin.root());
        tree.config["filter.lfs.process"] = "git-lfs filter-process";  // the machine may not have it set
        return git::Snapshot::take(tree, origin.beside("sources"));
    };
    const git::Inbox inbox{origin.beside("daemon"), "app"};
    const std::string first = packed(origin, take_with_filter());
    CHECK_THROWS_WITH(unpacked(inbox, altered(first, "new\n", "old\n")), has("has other content"));
    CHECK_THROWS_WITH(unpacked(inbox, altered(first, R"(["sub"])", R"(["../sub"])")), has("no proper path"));
    unpacked(inbox, first);
    const Delivery second = deliver(origin, take_with_filter(), inbox);
    CHECK(second.size < small_transfer);
    CHECK(git::Snapshot::open(second.snapshot.submodules.at("sub")).remote_url.empty());

    const git::Snapshot onward = deliver(origin, second.snapshot, {origin.state(), "app"}, Sender::trusted).snapshot;
    origin.shell("rm -rf .git ../sub ../sources ../daemon");
    CHECK(origin.in_checkout(onward, {.lfs = true, .submodules = git::Submodules::top_level},
                             "wc -c < a.bin; cat b.bin sub/f") == "200000 new edited");
    const std::vector<Path> folders = onward.all_folders();
    CHECK(std::set(folders.begin(), folders.end()).size() == folders.size());
}

TEST_CASE("a partial clone is refused unless the inbox has what it lacks") {
    const Origin origin;
    origin.change("echo 1 > n; git config uploadpack.allowFilter true");
    origin.change("echo 2 > n");
    origin.shell(
        R"(env -u GIT_NO_LAZY_FETCH git clone -q --filter=blob:none "file://$PWD" ../user; echo 3 > ../user/n)");
    const git::Snapshot partial = take(origin, "user");
    CHECK_THROWS_WITH(packed(origin, partial), has("partial clone that lacks objects"));
    origin.mirror().fetch(false);
    const git::Snapshot received =
        deliver(origin, partial, {origin.state(), "app", origin.mirror().objects()}).snapshot;
    CHECK(origin.in_checkout(received, {.depth = 0}, "git show HEAD~2:n; cat n") == "1 3");
    origin.shell("git -C ../user fetch -q --refetch --no-filter");
    CHECK_NOTHROW(packed(origin, partial));
}

TEST_CASE("nothing remains of a snapshot transfer that is not whole") {
    const Origin origin;
    const std::string first = origin.change("seq 99 > a");
    const std::string second = origin.change("touch b");
    const git::Snapshot snapshot = take(origin);
    const std::string whole = packed(origin, snapshot);
    const git::Inbox inbox{origin.state(), "app"};

    CHECK_THROWS_WITH(unpacked(inbox, "<html>"), has("not a snapshot transfer"));
    CHECK_THROWS_WITH(unpacked(inbox, whole.substr(0, whole.size() - 30)), has("truncated"));
    CHECK_THROWS_WITH(unpacked(inbox, whole + "x"), has("damaged"));
    CHECK_THROWS_WITH(unpacked(inbox, packed(origin, snapshot, {first, "--all"})), has("incomplete"));
    CHECK_THROWS_WITH(unpacked(inbox, packed(origin, snapshot, {second})), has("incomplete"));
    CHECK_THROWS_WITH(unpacked(inbox, altered(whole, "PACK", "JUNK")), has("cannot unpack"));
    CHECK_THROWS_WITH(unpacked(inbox, altered(whole, second, "--all")), has("no proper id"));
    CHECK_THROWS_WITH(unpacked(inbox, altered(whole, second, origin.id("HEAD^{tree}"))), has("not of a commit"));
    for (const char* name : {" refs/../../x", " refs/replace/x"})
        CHECK_THROWS_WITH(unpacked(inbox, altered(whole, " refs/heads/main", name)), has("no proper ref"));
    CHECK(rc::check([&] {
        std::string bytes = whole;
        const std::size_t at = any_below(whole.size());
        RC_ASSERT_THROWS_AS(unpacked(inbox, whole.substr(0, at)), Error);
        bytes[at] = static_cast<char>(static_cast<std::size_t>(bytes[at]) ^ (1 + any_below(255)));
        RC_ASSERT_THROWS_AS(unpacked(inbox, bytes), Error);
    }));
    CHECK(os::list_names(origin.state()).empty());
    CHECK(unpacked(inbox, whole).commit == second);
}

TEST_CASE("many receive into one inbox at once and its packs stay few") {
    const Origin origin;
    origin.change("touch a");
    origin.change("touch b");
    origin.mirror().fetch(false);
    const git::Inbox inbox{origin.state(), "app", origin.mirror().objects()};
    std::vector<git::Snapshot> taken;
    for (int n = 0; n < 10; ++n) {
        for (int receiver = 0; receiver < 4; ++receiver) {
            origin.write("n", fmt::format("{} {}", n, receiver));
            taken.push_back(take(origin));
        }
    }
    std::vector<git::Snapshot> received(taken.size());
    std::vector<std::future<void>> receivers;
    receivers.reserve(4);
    for (std::size_t receiver = 0; receiver < 4; ++receiver) {
        receivers.push_back(std::async(std::launch::async, [&, receiver] {
            for (std::size_t i = receiver; i < taken.size(); i += 4)
                received[i] = deliver(origin, taken[i], inbox).snapshot;
        }));
    }
    for (auto& receiver : receivers) receiver.get();
    const Strings known = git::known_commits(inbox);
    for (std::size_t i = 0; i < taken.size(); ++i) {
        CHECK(contains(known, taken[i].commit));
        const git::Git git(received[i].folder, os::environment_variables());
        CHECK(git.ask({"show", "main:n"}) == fmt::format("{} {}", i / 4, i % 4));
    }
    CHECK(os::list_names(Path(received[0].object_folders[0]) / "pack").size() < 50);

    os::remove_tree(origin.beside("mirror"));
    origin.shell("git reset -q --hard HEAD~");
    origin.mirror().fetch(false);
    CHECK(git::known_commits(inbox) == Strings{origin.id("HEAD")});
}
