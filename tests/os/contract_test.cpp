// What every system's implementation of the interfaces in `os` must do. It also runs under Wine, and on the portable
// code that macOS uses.

#include <array>
#include <thread>

#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/file_parts.hpp"
#include "ciorch/os/file_patterns.hpp"
#include "ciorch/os/local_channel.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/os/trees.hpp"

#include "support/catch.hpp"

using namespace ciorch;

namespace {

os::Command helper(Strings arguments) {
    arguments.insert(arguments.begin(), CIORCH_TEST_HELPER);
    return {std::move(arguments), os::environment_variables()};
}

}  // namespace

TEST_CASE("a ProcessTree reports ended children, and kills descendants that have lost their parent") {
    CHECK(os::capture(helper({"tree"}), {}, std::chrono::minutes(1)).errors ==
          "parent 3, orphan lives true, survivors 0, output open false, spared 42");
}

TEST_CASE("a child gets its arguments, input and variables as they are") {
    const Strings words{"", "a b", R"(")", R"(a\"b)", R"(C:\a b\)", R"(\\)", "%PATH% ^ & *", "é漢😀", "\t\n"};
    os::Command command = helper({"arguments"});
    append(command.argv, words);
    CHECK(os::capture(command).output == join(words, "|"));
    const std::string bytes = std::string(200'000, 'x') + std::string("\r\n\0\x1a\n", 5);
    CHECK((os::capture(helper({"input"}), bytes).output == bytes));
    command = helper({"take"});
    command.env["TAKEN"] = "é =\n";
    CHECK(os::capture(command).output == "é =\n");
    CHECK_THROWS_WITH(os::capture({{"no-such-program"}, {}}), has("there is no such program"));
    CHECK_THROWS_WITH(os::capture({{(os::current_path() / "no-such-program").native()}, {}}),
                      has("there is no such program"));
}

TEST_CASE("a LocalChannel carries whole messages and descriptors in order") {
    auto ends = os::LocalChannel::make_pair();
    const std::string large = std::string(3'000'000, 'x') + '\0';
    os::Pipe pipe = os::make_pipe();
    std::jthread sender([&] {
        ends.first.send("first", pipe.write.get());
        ends.first.send();
        ends.first.send(large);
        ends.first.close();
    });
    const auto first = ends.second.expect();
    CHECK(first.bytes == "first");
    os::write_all(first.fd.get(), "through the copy", "a pipe");
    CHECK(os::wait_readable(std::array{pipe.read.get()}, Duration(0))[0]);
    const auto empty = ends.second.expect();
    CHECK((empty.bytes.empty() && !empty.fd));
    CHECK((ends.second.expect().bytes == large));
    sender.join();
    CHECK(!ends.second.receive());
    CHECK_THROWS_WITH(ends.second.expect(), has("is gone"));
    CHECK(!ends.second.send("nobody reads this"));
}

TEST_CASE("a FileLock excludes others until its last copy is closed, or it is released") {
    const os::TemporaryFolder folder(os::temp_directory_path(), "lock-");
    const auto can_take = [&](os::LockMode mode) { return static_cast<bool>(os::try_lock(folder.path(), mode)); };
    os::FileLock lock = os::lock(folder.path(), os::LockMode::shared);
    CHECK(can_take(os::LockMode::shared));
    CHECK(!can_take(os::LockMode::exclusive));

    auto holder = os::LocalChannel::make_pair();
    REQUIRE(holder.first.send({}, lock.get()));
    lock.close();
    CHECK(!can_take(os::LockMode::exclusive));
    if (is_windows) holder.second.expect();  // there it stays with the sender until it is received
    holder.second.close();
    CHECK(can_take(os::LockMode::exclusive));

    lock = os::lock(folder.path(), os::LockMode::exclusive);
    const os::Fd copy = os::duplicate(lock.get());
    CHECK(!can_take(os::LockMode::shared));
    lock.release();
    CHECK(can_take(os::LockMode::shared));

    CHECK(!os::try_lock(folder.path() / "missing", os::LockMode::shared));
    CHECK_THROWS_WITH(os::lock(folder.path() / "missing", os::LockMode::shared), has("cannot lock"));
}

TEST_CASE("a wait for pipes ends when one has bytes or has ended") {
    std::vector<os::Pipe> pipes;
    std::vector<int> fds{-1};
    for (int i = 0; i < 100; ++i) fds.push_back(pipes.emplace_back(os::make_pipe()).read.get());
    CHECK(std::ranges::count(os::wait_readable(fds, Duration(10)), true) == 0);
    std::jthread writer([&] { os::write_all(pipes.back().write.get(), "x", "a pipe"); });
    CHECK(os::wait_readable(fds, std::nullopt).back());

    os::EventLoop loop;
    std::optional<std::size_t> count;
    const auto watch = loop.watch(fds[1], [&] {
        std::array<char, 8> buffer{};
        count = os::read_some(fds[1], buffer);
    });
    const auto closing = loop.after(Duration(5), [&] { pipes.front().write.close(); });
    loop.run_until([&] { return count.has_value(); });
    CHECK(count == 0);
}

TEST_CASE("files with long and foreign names are written, found, copied and removed") {
    const os::TemporaryFolder folder(os::canonical(os::temp_directory_path()), "files-");
    Path deep = folder.path() / "from";
    for (int i = 0; i < 30; ++i) deep /= "é漢 long name";
    os::make_folders(deep);
    os::write_file(deep / "a.txt", "old and long");
    os::write_file(deep / "a.txt", "one\r\n");
    os::append_to_file(deep / "a.txt", "two\n");
    const os::Fd open = value_or_throw(os::open_to_read(deep / "a.txt"));
    CHECK(os::read_at(open.get(), 3, 100) == "\r\ntwo\n");
    os::replace_file(deep / "b.txt", "first");
    os::replace_file(deep / "b.txt", "second");

    const os::Fd unnamed = os::make_unnamed_file(folder.path());
    os::write_all(unnamed.get(), "third", "a file");
    CHECK(os::publish_file(unnamed.get(), deep / "c.log"));
    CHECK(!os::publish_file(unnamed.get(), deep / "b.txt"));
    CHECK(!os::rename_to_new(deep / "c.log", deep / "b.txt"));

    CHECK(os::real_path_of(os::create_file(folder.path() / "é").get()).native() == (folder.path() / "é").native());

    os::copy_tree(folder.path() / "from", folder.path() / "to");
    Strings found;
    for (const auto& each :
         os::FilePatterns({(folder.path() / "to/**/*.*").native(), "!**/a.*"}, folder.path(), "/").find({}))
        found.push_back(os::read_file(each.path).value_or("?"));
    CHECK(found == Strings{"second", "third"});
    CHECK(os::remove_tree(folder.path() / "to"));
    CHECK(!os::exists(folder.path() / "to"));
}

TEST_CASE("the platform describes this process and its machine") {
    CHECK(os::cpu_count() > 0);
    CHECK(os::memory_bytes() > 0);
    CHECK(os::home_folder().is_absolute());
    CHECK(os::is_folder(os::shared_memory_folder()));
    CHECK(!os::host_name().empty());
    CHECK(os::random_hex(8).size() == 16);
    CHECK(os::random_hex(8) != os::random_hex(8));
}

TEST_CASE("a captured command is stopped at its limits") {
    CHECK(os::capture(helper({"outputs", "123", "45"}), {}, {}, 5).output == "123");
    CHECK_THROWS_WITH(os::capture(helper({"outputs", "123", "456"}), {}, {}, 5), has("more than the limit"));
    CHECK_THROWS_WITH(os::capture(helper({"flood"}), {}, std::chrono::hours(1), 100'000), has("was stopped"));
    const os::Captured slow = os::capture(helper({"sleep"}), {}, Duration(10));
    CHECK((slow.has_timed_out && slow.status.was_killed()));
}
