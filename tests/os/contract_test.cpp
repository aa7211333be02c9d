// What every system's implementation of the interfaces in `os` must do.

#include <array>
#include <map>
#include <thread>

#include "ciorch/os/file_lock.hpp"
#include "ciorch/os/local_channel.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"

#include "support/project.hpp"

using namespace ciorch;

namespace {

os::Command shell_command(const std::string& script) {
    return {{"sh", "-c", script}, {{"PATH", os::default_path}}};
}

/// Runs `check` in a process of its own, for what changes the whole process.
bool holds_in_child(const std::function<bool()>& check) {
    const os::Fd errors = os::duplicate(os::standard_error);
    return os::wait_for(os::spawn([&] { return check() ? 0 : 1; }, {errors.get(), errors.get()})).ok();
}

}  // namespace

TEST_CASE("a ProcessTree reports ended children, and kills descendants that have lost their parent") {
    CHECK(holds_in_child([] {
        os::ProcessTree tree;
        const os::Pid spared = os::spawn(shell_command("exec sleep 100"), {os::standard_error, os::standard_error});
        os::Pipe output = os::make_pipe();
        const os::Outputs outputs{output.write.get(), output.write.get()};
        const os::Pid parent = os::spawn(shell_command("setsid sleep 100 & exit 3"), outputs);
        output.write.close();
        std::map<os::Pid, os::ExitStatus> ended;
        const auto await_end = [&](os::Pid pid) {
            while (!ended.contains(pid)) {
                os::wait_readable(std::array{tree.fd()}, std::nullopt);
                for (const auto& each : tree.reap()) ended.insert(each);
            }
            return ended.at(pid);
        };
        const auto orphan_is_gone = [&]() -> bool {
            return os::wait_readable(std::array{output.read.get()}, Duration(0))[0];
        };
        return await_end(parent).code == 3 && !orphan_is_gone() && os::ProcessTree::kill_descendants({spared}) == 0 &&
               orphan_is_gone() && os::signal_group(spared, os::Signal::terminate) && await_end(spared).signal != 0 &&
               !os::ProcessTree::has_children();
    }));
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
    CHECK(os::is_same_file(first.fd.get(), pipe.write.get()));
    const auto empty = ends.second.expect();
    CHECK((empty.bytes.empty() && !empty.fd));
    CHECK((ends.second.expect().bytes == large));
    sender.join();
    CHECK(!ends.second.receive());
    CHECK_THROWS_WITH(ends.second.expect(), has("is gone"));
    CHECK(!ends.second.send("nobody reads this"));
}

TEST_CASE("a FileLock excludes others until its last copy is closed, or it is released") {
    const os::TemporaryFolder folder(std::filesystem::temp_directory_path(), "lock-");
    const auto can_take = [&](os::LockMode mode) { return static_cast<bool>(os::try_lock(folder.path(), mode)); };
    os::FileLock lock = os::lock(folder.path(), os::LockMode::shared);
    CHECK(can_take(os::LockMode::shared));
    CHECK(!can_take(os::LockMode::exclusive));

    auto holder = os::LocalChannel::make_pair();
    REQUIRE(holder.first.send({}, lock.get()));
    lock.close();
    CHECK(!can_take(os::LockMode::exclusive));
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

TEST_CASE("the platform describes this process and its machine") {
    CHECK(os::cpu_count() > 0);
    CHECK(os::memory_bytes() > 0);
    CHECK(os::home_folder().is_absolute());
    CHECK(os::is_folder(os::shared_memory_folder()));
    CHECK(os::host_name() + "\n" == os::capture(shell_command("uname -n")).output);
    CHECK(fmt::format("{}\n", os::own_identity().user) == os::capture(shell_command("id -u")).output);
    CHECK(os::random_hex(8).size() == 16);
    CHECK(os::random_hex(8) != os::random_hex(8));
    const auto printed = os::capture(shell_command(fmt::format("A='1\n2' {}", os::print_environment_command())));
    CHECK(contains(split(printed.output, '\0'), "A=1\n2"));
    CHECK(holds_in_child([] {
        const std::string path = os::environment_variable("PATH");
        return os::take_environment_variable("PATH") == path && !os::take_environment_variable("PATH") &&
               !os::environment_variables().contains("PATH");
    }));
}

TEST_CASE("a captured command is stopped at its limits") {
    CHECK(os::capture(shell_command("printf 123; printf 45 >&2"), {}, {}, 5).output == "123");
    CHECK_THROWS_WITH(os::capture(shell_command("printf 123; printf 456 >&2"), {}, {}, 5), has("more than the limit"));
    CHECK_THROWS_WITH(os::capture(shell_command("yes; sleep 1000"), {}, {}, 100'000), has("sh was stopped"));
    CHECK_THROWS_WITH(os::capture(shell_command("yes >&2"), {}, std::chrono::hours(1), 100'000), has("was stopped"));
    const os::Captured slow = os::capture(shell_command("sleep 1000"), {}, Duration(10));
    CHECK((slow.has_timed_out && !slow.status.ok()));
    CHECK(!os::capture(shell_command("kill -KILL $$"), {}, std::chrono::hours(1)).has_timed_out);
}
