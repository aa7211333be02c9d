#include "../../src/store/sql/database.hpp"

#include <array>

#include <fcntl.h>

#include "support/project.hpp"

using namespace ciorch;
using store::Database;

namespace {

constexpr std::array notes_migrations{"CREATE TABLE notes (text TEXT)"};
const store::Schema notes_schema{"notes", notes_migrations};

class Notes : private os::TemporaryFolder, public Database {
public:
    Notes() : TemporaryFolder(std::filesystem::temp_directory_path(), "ciorch-"), Database({file()}, notes_schema) {}

    Path file() const { return path() / "notes.db"; }
    void add(std::string_view text) { query("INSERT INTO notes VALUES (?)", {text}); }
    Strings all() { return query("SELECT text FROM notes ORDER BY rowid"); }
};

}  // namespace

TEST_CASE("the database gives back all bytes of a text") {
    Notes notes;
    const std::string text("a\0b\xff", 4);
    notes.add(text);
    CHECK(notes.all() == Strings{text});
}

TEST_CASE("an inner transaction that fails is undone alone") {
    Notes notes;
    notes.transaction([&] {
        notes.add("outer");
        CHECK_THROWS(notes.transaction([&] {
            notes.add("inner");
            throw Error("no");
        }));
        notes.transaction([&] { notes.add("next"); });
    });
    CHECK(notes.all() == Strings{"outer", "next"});
}

TEST_CASE("no part of a transaction is kept once the disk was full") {
    Notes notes;
    notes.query("PRAGMA max_page_count = 10");
    const auto carry_on = [&] {
        notes.add("before");
        CHECK_THROWS_WITH(notes.add(std::string(100'000, 'x')), has("full"));
        notes.add("after");
    };
    CHECK_THROWS_AS(notes.transaction(carry_on), Error);
    CHECK(notes.all().empty());
    notes.transaction([&] { notes.add("later"); });
    CHECK(notes.all() == Strings{"later"});
}

TEST_CASE("the write-ahead log shrinks after a large change") {
    Notes notes;
    const Path log = notes.file().native() + "-wal";
    notes.add(std::string(6'000'000, 'x'));
    CHECK(os::size_of(log) > 6'000'000);
    notes.add("small");
    CHECK(os::size_of(log) < 5'000'000);
}

TEST_CASE("a database is refused while another machine uses it") {
    const Notes notes;
    CHECK_NOTHROW(Database({notes.file()}, notes_schema));
    os::Fd other = os::open_to_read(notes.file().native() + "-machine").value();
    struct flock its_byte{.l_type = F_RDLCK, .l_start = GENERATE(off_t{0}, off_t{1} << 31U), .l_len = 1};
    REQUIRE(fcntl(other.get(), F_OFD_SETLK, &its_byte) == 0);
    CHECK_THROWS_WITH(Database({notes.file()}, notes_schema), has("another machine"));
    other.close();
    CHECK_NOTHROW(Database({notes.file()}, notes_schema));
}
