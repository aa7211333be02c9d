// The child process of the contract tests, which is the same on every system. Its first argument says what it does.

#include <array>
#include <map>
#include <thread>

#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/os/shared_library.hpp"

using namespace ciorch;

namespace {

os::Command self(const std::string& role) {
    os::Command command{os::own_program_files().command, os::environment_variables()};
    command.argv.push_back(role);
    return command;
}

bool print(std::string_view text, int fd = os::standard_output) {
    return os::write_all(fd, text, "the output");
}

/// Waits for one byte, and tells whether there was one.
bool read_byte(const os::Pipe& pipe) {
    char byte = 0;
    return os::read_some(pipe.read.get(), {&byte, 1}) == 1U;
}

/// Leaves behind a child that has its outputs.
[[noreturn]] void leave_orphan() {
    const os::Pipe own = os::make_pipe();
    const os::Fd outputs = os::duplicate(os::standard_error);
    os::redirect_outputs({own.write.get(), outputs.get()});
    std::thread([] { os::run_attached(self("sleep")); }).detach();
    read_byte(own);
    std::_Exit(3);
}

/// Prints what a ProcessTree sees.
void follow_tree() {
    os::redirect_outputs({os::standard_error, os::standard_error});
    os::ProcessTree tree;
    std::map<os::Pid, os::ExitStatus> ended;
    const auto await_end = [&](os::Pid pid) {
        while (!ended.contains(pid)) {
            os::wait_readable(std::array{tree.fd()}, std::nullopt);
            for (const auto& each : tree.reap()) ended.insert(each);
        }
        return ended.at(pid);
    };
    os::Pipe spared_output = os::make_pipe();
    const os::Pid spared = os::spawn(self("await-interrupt"), {spared_output.write.get(), os::standard_error});
    read_byte(spared_output);

    os::Pipe output = os::make_pipe();
    const os::Pid parent = os::spawn(self("orphan"), {output.write.get(), output.write.get()});
    output.write.close();
    print(fmt::format("parent {}, ", await_end(parent).code));
    print(fmt::format("orphan lives {}, ", os::ProcessTree::has_descendants({spared})));
    print(fmt::format("survivors {}, ", os::ProcessTree::kill_descendants({spared})));
    print(fmt::format("output open {}, ", read_byte(output)));
    os::signal_group(spared, os::Signal::interrupt);
    print(fmt::format("spared {}", await_end(spared).code));
}

}  // namespace

int main(int argc, char** argv) try {
    os::prepare_process();
    const Strings words(argv + 1, argv + argc);
    const std::string& role = words.at(0);
    if (role == "arguments") print(join({words.begin() + 1, words.end()}, "|"));
    if (role == "outputs" && print(words.at(1))) print(words.at(2), os::standard_error);
    if (role == "input") os::read_pieces(os::standard_input, [](std::string_view piece) { print(piece); });
    if (role == "take" && print(os::take_environment_variable("TAKEN").value_or("")))
        print(os::environment_variable("TAKEN"));
    if (role == "sleep" && print("+")) std::this_thread::sleep_for(std::chrono::minutes(2));
    while (role == "flood" && print(std::string(4096, 'y'))) {
    }
    if (role == "await-interrupt") {
        os::EventLoop loop;
        const auto interrupts = loop.on_interrupt([] { std::_Exit(42); });
        print("+");
        loop.run_until([] { return false; });
    }
    if (role == "orphan") leave_orphan();
    if (role == "follow-tree") follow_tree();
    if (role == "tree") {  // in a session of its own, as a supervisor is
        auto ends = os::LocalChannel::make_pair();
        return os::wait_for(os::spawn_detached(self("follow-tree"), ends.second)).code;
    }
    return 0;
} catch (const std::exception&) {
    return 1;
}
