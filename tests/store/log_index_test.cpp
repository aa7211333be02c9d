#include "ciorch/store/log_index.hpp"

#include "support/storage.hpp"

using namespace ciorch;
using namespace ciorch::store;

namespace {

constexpr std::uint64_t whole = std::numeric_limits<std::uint64_t>::max();

struct IndexedLog {
    explicit IndexedLog(std::uint64_t cap = whole) : writer(stored, cap) {}
    void append(std::string_view text) { writer.write(stored.size(), text); }

    test::Project project;
    std::unique_ptr<BlobStore> blobs = open_blob_store(test::new_storage(project), system_clock());
    Log stored{*blobs, 1, 0};
    LogWriter writer;
    LogIndex index{stored};
};

}  // namespace

TEST_CASE("a log's lines are what a terminal is left with") {
    IndexedLog log;
    CHECK(log.index.outline(0, whole).end == 0);
    log.append("dos\r\n\n10%\r");
    CHECK(log.index.lines(0, 10) == Strings{"dos", "", "10%"});
    log.append("50%\r100%\n" + std::string(1'000'000, 'x') + "\n" + std::string(1'000'000, 'y') + "\rlast");
    CHECK(log.index.lines(2, 10) == Strings{"100%", std::string(LineSplitter::longest, 'x') + "…", "last"});
    CHECK(log.index.outline(0, whole).end == 5);
    CHECK(log.index.lines(5, 10).empty());
}

TEST_CASE("a log's outline and search keep to a range") {
    IndexedLog log;
    const std::string first = "##[step]One\n##[error]a Step\n##[error]b\ncut off";
    log.append(first + "\n##[group]Two\nst\x1b[31mEP\n##[endgroup]\n##[other]\n");
    const LogOutline before = log.index.outline(0, first.size());
    CHECK(before.end == 4);
    REQUIRE(before.marks.size() == 2);
    CHECK(before.marks[1].text == "a Step");
    const LogOutline after = log.index.outline(first.size(), whole);
    CHECK(after.first == 4);
    REQUIRE(after.marks.size() == 2);
    CHECK((after.marks[1].line == 6 && after.marks[1].kind == MarkKind::endgroup));
    CHECK(log.index.search(Regex::literal("step"), 0, whole).lines == std::vector<std::uint64_t>{1, 5});
    CHECK(log.index.search(Regex::literal("step"), after.first, after.end).total == 1);
}

TEST_CASE("a log's search finds what a terminal shows, in any letter case") {
    const auto [line, sought] = GENERATE(table<std::string, std::string>({
        {"\u00c9CHEC", "\u00e9chec"},
        {"\xff\xfe broken, \u0416", "\u0436"},
        {"a\x1b[1m\tb", "a\tb"},
        {"\x1b]8;;http://x/\x1b\\link\x1b]8;;\a text", "link text"},
        {"a\x1b(B\x1b[?25lb\ac", "abc"},
        {"##[vendor]kept", "[vendor]k"},
        {"a.*[b", ".*["},
        {std::string(100'000, 'x') + "end", "xend"},
    }));
    IndexedLog log;
    log.append("other\n" + line + "\n\x1b]0;" + sought + "\a\n" + sought + "\x1b[1Gother\n");
    CHECK(log.index.search(Regex::literal(sought), 0, whole).lines == std::vector<std::uint64_t>{1});
}

TEST_CASE("a log's index agrees with its text while it grows past its cap") {
    IndexedLog log(1'200'000);
    std::size_t number = 0;
    std::uint64_t size = 0;
    for (int round = 0; round < 12; ++round) {
        std::string text;
        while (text.size() < 170'000) text += fmt::format("{:>{}}\n", ++number, 40 + (round * 7));
        log.append(text);
        const std::uint64_t start = std::exchange(size, size + text.size());

        std::string stored;
        log.stored.read(0, [&](std::string_view piece) { stored += piece; });
        const Strings lines = split(stored, '\n');
        const LogOutline outline = log.index.outline(start, whole);
        REQUIRE(outline.end == lines.size() - 1);
        CHECK(log.index.lines(outline.first, 1).at(0) == text.substr(0, text.find('\n')));
        CHECK((outline.dropped > 0) == (size > 1'200'000));
        for (std::size_t first = 0; first < outline.end; first += 997) {
            const auto* begin = lines.data() + first;
            CHECK(log.index.lines(first, 997) == Strings(begin, lines.data() + std::min(first + 997, outline.end)));
        }
    }
}
