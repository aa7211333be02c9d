// What Linux does beyond contract_test.cpp.

#include <array>
#include <map>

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

TEST_CASE("a ProcessTree finds orphans that have left their session") {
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

TEST_CASE("the platform agrees with the system's own commands") {
    CHECK(os::host_name() + "\n" == os::capture(shell_command("uname -n")).output);
    CHECK(fmt::format("{}\n", os::own_identity().user) == os::capture(shell_command("id -u")).output);
    const auto printed = os::capture(shell_command(fmt::format("A='1\n2' {}", os::print_environment_command())));
    CHECK(contains(split(printed.output, '\0'), "A=1\n2"));
    CHECK(!os::capture(shell_command("kill -KILL $$"), {}, std::chrono::hours(1)).has_timed_out);
    CHECK_THROWS_WITH(os::capture(shell_command("yes; sleep 1000"), {}, {}, 100'000), has("sh was stopped"));
}
