#include <algorithm>
#include <future>
#include <iostream>
#include <random>
#include <set>

#include "origin.hpp"
#include "support/property.hpp"

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#include <sanitizer/lsan_interface.h>
#define CIORCH_CHECKS_LEAKS
#endif
#endif

using namespace ciorch;
using namespace ciorch::test;

namespace {

template <class T>
const T& any_element(const std::vector<T>& choices) {
    return choices[any_below(choices.size())];
}

/// Input for `git fast-import`, with the branches c1 to cCOUNT and the annotated tags t1 to tCOUNT. The commits have
/// distinct times, since git and libgit2 may order commits of one second differently.
std::string any_history(std::size_t count) {
    const Strings paths{"a", "a/b", "a.b", "a0", "w", "w/x.yml", "w/y.yaml", "w/x.yml/z", "w/\xff.yml", "w/n.txt"};
    const Strings authors{"Ann <a@b>", "Ann Lee Jr. <\"a\"@b.>", "J\xf6rg <>", "<nameless@b>"};
    const Strings messages{"", "one", "\n\none\n\ntwo\n\n", "caf\xe9"};
    std::string script;
    const auto data = [](const std::string& text) { return fmt::format("data {}\n{}\n", text.size(), text); };
    for (std::size_t n = 1; n <= count; ++n) {
        script += fmt::format("commit refs/heads/c{0}\nmark :{0}\nauthor {1} 1 +0000\ncommitter C <c@d> {2} {3}\n", n,
                              any_element(authors), 1'600'000'000 + n, any_element(Strings{"+0100", "-0330", "+1245"}));
        if (any_below(5) == 0) script += "encoding ISO-8859-1\n";
        script += data(any_element(messages));
        if (n > 1 && any_below(8) > 0) {
            script += fmt::format("from :{}\n", 1 + any_below(n - 1));
            if (any_below(2) == 0) script += fmt::format("merge :{}\n", 1 + any_below(n - 1));
        }
        for (std::size_t edits = any_below(5); edits > 0; --edits) {
            if (any_below(4) == 0) {
                script += fmt::format("D {}\n", any_element(paths));
            } else {
                script += fmt::format("M {} inline {}\n", any_element(Strings{"644", "644", "755", "120000"}),
                                      any_element(paths));
                script += data(any_element(Strings{"", "ab", std::string("a\0cdefg", 7)}));
            }
        }
        script += fmt::format("tag t{0}\nfrom :{0}\ntagger T <t@u> 1 +0000\n{1}", n, data("tag"));
    }
    return script;
}

/// In the format of `git log` below.
std::string format_log(const std::vector<git::Commit>& commits) {
    std::string text;
    for (const git::Commit& each : commits)
        text += join({each.id, each.first_parent, each.author_name, each.author_email, each.time, each.message}, "|");
    return text;
}

std::string git_log(const git::Git& git, const Strings& revisions) {
    Strings arguments{"log", "-z", "--date-order", "--reverse", "--format=%H|%P|%an|%ae|%cI|%B"};
    append(arguments, revisions);
    std::string text;
    for (const auto& entry : git::split_entries(git.run(arguments))) {
        Strings fields = split(entry, '|');
        fields.at(1) = split(fields[1], ' ')[0];
        fields.at(5) = std::string(trim(fields[5]));
        text += join(fields, "|");
    }
    return text;
}

void compare_files(const git::Git& git, const git::Repository& mirror, const std::string& revision) {
    constexpr std::size_t limit = 4;
    StringMap files;
    Strings links;
    for (const auto& entry : git::split_entries(git.run({"ls-tree", "-r", "-z", revision}))) {
        const Path path = entry.substr(entry.find('\t') + 1);
        const bool is_yaml = path.parent_path() == "w" && path.extension() != ".txt";
        const auto content = mirror.read_file(revision, path, limit);
        RC_ASSERT(content.has_value() == entry.starts_with("100"));
        if (content)
            RC_ASSERT(*content == git.run({"cat-file", "blob", revision + ":" + path.native()}).substr(0, limit));
        if (content && is_yaml) files[path] = *content;
        if (!content && (is_yaml || path == "w")) links.push_back(path);
    }
    const auto contents = mirror.read(revision, {"w"}, limit).value();
    RC_ASSERT(contents.files == files);
    RC_ASSERT(contents.links == links);
    RC_ASSERT(format_log({contents.commit}) == git_log(git, {"-1", revision}));
}

}  // namespace

TEST_CASE("a mirror's reads agree with the git command on random histories") {
    const Origin origin(GENERATE("sha1", "sha256"));
    const git::Git git(origin.root(), os::environment_variables());
    const git::Repository mirror = origin.mirror();
    const auto property = [&] {
        constexpr std::size_t count = 10;
        git.run({"update-ref", "--stdin"}, git.run({"for-each-ref", "--format=delete %(refname)"}));
        git.run({"fast-import", "--quiet"}, any_history(count));
        mirror.fetch(false);
        const auto any_ref = [&] {
            return any_element(Strings{"refs/heads/c", "refs/tags/t"}) + std::to_string(1 + any_below(count));
        };
        for (int round = 0; round < 3; ++round) {
            const std::string a = any_ref();
            const std::string b = any_ref();
            const std::string id = git.ask({"rev-parse", a + "^{commit}"}).value();
            const std::size_t most = any_below(count);
            RC_ASSERT(mirror.refs().at(a) == id);
            RC_ASSERT(mirror.find_commit(id.substr(0, 7 + any_below(id.size()))) == id);
            RC_ASSERT(mirror.merge_base(a, b) == git.ask({"merge-base", a, b}));
            RC_ASSERT(mirror.changed(a, b) ==
                      git::split_entries(git.run({"diff-tree", "-r", "--name-only", "--no-renames", "-z", a, b})));
            RC_ASSERT(format_log(mirror.commits({}, a, most)) == git_log(git, {fmt::format("-n{}", most), a}));
            RC_ASSERT(format_log(mirror.commits({b}, a, count)) == git_log(git, {a, "^" + b}));
            compare_files(git, mirror, a);
        }
    };
    // Each case starts dozens of processes.
    rc::detail::TestParams parameters = rc::detail::configuration().testParams;
    parameters.maxSuccess = 15;
    parameters.disableShrinking = true;
    const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
    rc::detail::printResultMessage(result, std::cerr);
    CHECK(result.is<rc::detail::SuccessResult>());
}

TEST_CASE("a mirror is read with no git command and keeps no descriptor") {
    const Origin origin;
    const std::string first = origin.change("echo 1 > a.yml");
    const std::string second = origin.change("echo 2 > a.yml; git tag -am one v1");
    const git::Repository mirror = origin.mirror();
    mirror.fetch(false);
    // The command refuses a repository with this configuration.
    os::append_to_file(origin.beside("mirror/config"), "[broken\n");
    git::load_libgit2();
    const auto reads_all = [&] {
        bool agrees = true;
        for (int round = 0; round < 50; ++round) {
            agrees = agrees && mirror.read("refs/tags/v1", {""}, 9).value().files.at("a.yml") == "1\n" &&
                     mirror.refs().at("refs/tags/v1") == first && mirror.changed(first, second) == Strings{"a.yml"} &&
                     mirror.merge_base(first, second) == first && mirror.commits({first}, second, 9).size() == 1 &&
                     mirror.find_commit(second.substr(0, 7)) == second && !mirror.find_commit(std::string(41, 'a'));
        }
        return agrees;
    };
    const std::size_t descriptors = os::list_names("/proc/self/fd").size();
    std::vector<std::future<bool>> readers(4);
    for (auto& reader : readers) reader = std::async(std::launch::async, reads_all);
    for (auto& reader : readers) CHECK(reader.get());
    CHECK(os::list_names("/proc/self/fd").size() == descriptors);
}

TEST_CASE("a mirror reads a history with a malformed commit in it") {
#ifdef CIORCH_CHECKS_LEAKS
    // libgit2 1.5 loses about 100 bytes in each walk that meets such a commit, in commit_quick_parse().
    const __lsan::ScopedDisabler ignoring_leaks;
#endif
    const Origin origin;
    origin.change("true");
    const std::string malformed = origin.shell(R"(
        git cat-file commit HEAD | sed 's/ <.*>//' | git hash-object -t commit -w --literally --stdin)");
    const std::string tip = origin.change("git reset -q --soft " + malformed);
    const git::Repository mirror = origin.mirror();
    mirror.fetch(false);
    CHECK(mirror.read(malformed, {}, 0).value().commit.message == "change");
    CHECK(mirror.commits({}, tip, 9).size() == 2);
    CHECK(mirror.merge_base(tip, malformed) == malformed);
    CHECK(mirror.commits({malformed}, tip, 9).size() == 1);
}

TEST_CASE("a mirror walks histories whose commits have one time, or wrong times") {
    const bool has_one_time = GENERATE(true, false);
    constexpr std::size_t count = 40;
    std::mt19937 random(1);
    std::string script;
    // For each commit, its ancestors and itself.
    std::vector<std::set<std::size_t>> history(count);
    for (std::size_t n = 0; n < count; ++n) {
        const std::size_t time = has_one_time ? 1000 : 1 + (random() % 1000);
        script += fmt::format("commit refs/heads/c{0}\nmark :{1}\ncommitter C <c@d> {2} +0000\ndata 2\n{0:02}\n", n,
                              n + 1, time);
        history[n] = {n};
        for (const std::string_view kind : {"from", "merge"}) {
            if (n == 0 || (kind == "merge" && random() % 3 > 0)) break;
            const std::size_t parent = n - 1 - (random() % std::min<std::size_t>(n, 5));
            script += fmt::format("{} :{}\n", kind, parent + 1);
            history[n].insert(history[parent].begin(), history[parent].end());
        }
    }
    const Origin origin;
    git::Git(origin.root(), os::environment_variables()).run({"fast-import", "--quiet"}, script);
    const git::Repository mirror = origin.mirror();
    mirror.fetch(false);

    for (std::size_t round = 0; round < 400; ++round) {
        const std::size_t a = random() % count;
        const std::size_t b = random() % count;
        CAPTURE(has_one_time, a, b);
        const std::string first = fmt::format("refs/heads/c{}", a);
        const std::string second = fmt::format("refs/heads/c{}", b);
        std::set<std::size_t> common;
        std::ranges::set_intersection(history[a], history[b], std::inserter(common, common.end()));
        const std::size_t base =
            std::stoul(mirror.read(mirror.merge_base(first, second).value(), {}, 0)->commit.message);
        REQUIRE(common.contains(base));
        REQUIRE(std::ranges::count_if(common, [&](std::size_t each) { return history[each].contains(base); }) == 1);

        // Each comes after its ancestors. As with git, wrong times may let some of the known commits in.
        std::set<std::size_t> seen = common;
        for (const git::Commit& commit : mirror.commits({second}, first, count)) {
            const std::size_t n = std::stoul(commit.message);
            REQUIRE((seen.insert(n).second || !has_one_time));
            REQUIRE(std::ranges::includes(seen, history[n]));
        }
        REQUIRE(seen == history[a]);
    }
}

TEST_CASE("a mirror bounds what a small commit can make it read") {
    const Origin origin;
    const std::string small = origin.change("true");
    const std::string large =
        origin.change("head -c 20M /dev/zero > a.yml; for n in $(seq 13); do ln a.yml $n.yml; done");
    const std::string wide = origin.shell(R"sh(
        entry="100644 blob $(git hash-object -w /dev/null)"
        for depth in $(seq 12); do
            tree=$(for n in $(seq 10); do printf '%s\t%02000d\n' "$entry" $n; done | git mktree); entry="040000 tree $tree"
        done
        git branch wide $(git commit-tree -m wide $tree); git rev-parse wide)sh");
    const git::Repository mirror = origin.mirror();
    mirror.fetch(false);
    CHECK(mirror.read_file(large, "a.yml", 3) == std::string(3, '\0'));
    CHECK(failure_kind([&] { mirror.read(large, {""}, std::size_t{20} << 20U); }) == "final");
    CHECK(!mirror.changed(small, wide));
}

TEST_CASE("a failed fetch and an unreadable object are temporary errors") {
    const Origin origin;
    const std::string commit = origin.change("echo 1 > a.yml");
    origin.shell("cp -r .git ../mirror");
    const git::Repository mirror = origin.mirror();
    origin.shell("rm -f ../mirror/objects/$(git rev-parse HEAD^{tree} | sed 's|..|&/|'); rm -rf .git");
    CHECK(failure_kind([&] { mirror.read(commit, {""}, 9); }) == "temporary");
    CHECK(failure_kind([&] { mirror.fetch(false); }) == "temporary");
    CHECK(failure_kind([&] { mirror.fetch_commit(std::string(40, 'a'), ""); }) == "temporary");
    CHECK(failure_kind([&] { mirror.snapshot(std::string(40, 'a'), "", origin.state()); }) == "final");
}
