#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"
#include "ciorch/os/local_channel.hpp"

namespace ciorch::os {

using Pid = int;

struct Command {
    /// The program is looked up on the PATH of `env`.
    Strings argv;
    /// The whole environment.
    StringMap env;
    /// Empty for the current one.
    Path folder;
    /// For Windows, where each program splits its command line in its own way. It follows `argv` as it is.
    std::string raw_arguments;
};

struct ExitStatus {
    int code = 0;
    /// Not 0 when a signal ended the process.
    int signal = 0;

    bool ok() const { return code == 0 && signal == 0; }
    /// By Signal::terminate or Signal::kill, as opposed to a crash.
    bool was_killed() const;
    /// "exit code 3", or "signal 9 (Killed)".
    std::string describe() const;
};

std::optional<Path> find_program(const std::string& name, std::string_view search_path, const Path& folder = {});

/// Where a child's standard output and error go.
struct Outputs {
    int output;
    int errors;
};

/// Starts the command in a process group of its own, with empty input and every signal at its default. Throws Error.
Pid spawn(const Command& command, Outputs outputs);
/// The same with `input`, which the command must read before it does anything else.
Pid spawn(const Command& command, Outputs outputs, std::string_view input);
/// The same for a function, which runs in a forked copy of this process and returns its exit code.
Pid spawn(const std::function<int()>& body, Outputs outputs);
/// Starts the command in a session of its own, which no terminal's signals reach. It gets `channel` through
/// LocalChannel::from_parent(), and shares only this process's standard error. Throws Error.
Pid spawn_detached(const Command& command, const LocalChannel& channel);
ExitStatus wait_for(Pid pid);

struct Captured {
    ExitStatus status;
    std::string output;
    std::string errors;
    /// It was killed at its time limit. A caller that throws for that throws a TemporaryError.
    bool has_timed_out = false;
};

/// Room for git's listing of two million files.
constexpr std::size_t default_capture_limit = std::size_t{256} << 20U;

/// Runs the command to its end. It shares this process's signals, unless it has a `time_limit`, past which it is
/// killed. Throws Error when it cannot start, and kills it and throws when its two outputs together exceed
/// `size_limit`.
Captured capture(const Command& command, std::string_view input = {}, std::optional<Duration> time_limit = std::nullopt,
                 std::size_t size_limit = default_capture_limit);

/// The same with this process's outputs.
ExitStatus run_attached(const Command& command);
/// Puts the command in this process's place, in the current folder. Throws Error.
[[noreturn]] void replace_process(const Command& command);
/// All but the standard ones, before the process has opened any of its own.
void close_inherited_descriptors();
void redirect_outputs(Outputs outputs);

/// `probe` does nothing to its target. On Windows the first two are Ctrl-C and Ctrl-Break.
enum class Signal : std::uint8_t { interrupt, terminate, kill, probe };
void signal_process(Pid pid, Signal signal);
/// For a helper process. On Windows it gives up its console, since only a process without one can signal another's.
void signal_from_helper(Pid pid, Signal signal);
/// False when there is no such group.
bool signal_group(Pid leader, Signal signal);

/// Whether ciorch's own helper processes are forked, as on Linux by default. Elsewhere they are started as programs:
/// Windows has no fork, and on macOS the system's libraries fail after one.
bool forks_helpers();
/// Runs `body` in a forked copy of this process, which must have one thread. The copy keeps only the standard
/// descriptors and `kept`, and exits when `body` returns.
Pid fork_process(const std::vector<int>& kept, const std::function<void()>& body);
/// Makes this process lead a group of its own, all of which is killed when the pipe that `fd` reads loses its writer.
void die_with_writer_of(int fd);
/// Leaves the terminal's session, so that its signals no longer arrive, and lets go of standard input and output.
void detach_from_terminal();

/// All descendants of this process, including those that have left their group or lost their parent.
///
/// 1. Construct it before starting the children that it is to follow, in a process with one thread. Have one at a time.
/// 2. Start children with spawn() or fork_process(), and ask them to stop with signal_group().
/// 3. Call reap() whenever fd() is readable.
/// 4. Call kill_descendants() at the end. The destructor kills nothing.
class ProcessTree {
public:
    ProcessTree();

    /// Readable when reap() has something.
    int fd() const { return signals_.get(); }
    /// The children that have ended since the last call, each once.
    std::vector<std::pair<Pid, ExitStatus>> reap();
    static bool has_children();
    /// Whether there is any but `spared` and theirs.
    static bool has_descendants(const std::set<Pid>& spared);
    /// Kills and reaps a child, unless it has been reaped.
    static void kill_child(Pid pid);
    /// Kills and reaps all descendants but `spared` and theirs. Returns how many would not die, such as those of
    /// another user.
    static std::size_t kill_descendants(const std::set<Pid>& spared = {});

private:
    Fd signals_;
};

}  // namespace ciorch::os
