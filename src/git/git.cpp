#include "ciorch/git/git.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/os/captured_process.hpp"

namespace ciorch::git {
namespace {

bool mentions_any(std::string_view message, std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return message.contains(phrase); });
}

bool is_progress(const std::string& line) {
    const bool is_counter =
        line.contains(" objects: ") || line.contains(" deltas: ") || line.starts_with("remote: Total");
    return is_counter || line.starts_with("From ") || (line.contains(" -> ") && !line.starts_with('!'));
}

os::Captured finish_unless_stalled(os::CapturedProcess& process, Duration limit) {
    // Once all has arrived, git checks it in silence, which takes minutes for a long history.
    constexpr Duration checking_limit = std::chrono::minutes(30);
    constexpr std::string_view arrived = "Receiving objects: 100%";
    constexpr std::size_t most_output = std::size_t{256} << 20;
    process.end_input();
    for (std::size_t searched = 0; process.wait(limit);) {
        if (process.output().size() + process.errors().size() > most_output)
            throw TemporaryError("the remote has sent more than {} of messages", format_size(most_output));
        if (process.errors().find(arrived, searched) != std::string::npos) limit = checking_limit;
        searched = std::max(process.errors().size(), arrived.size()) - arrived.size();
    }
    os::Captured done = process.finish();
    if (done.has_timed_out) throw TemporaryError("{}", nonblank_lines(done.errors).back());
    Strings lines = nonblank_lines(done.errors);
    std::erase_if(lines, is_progress);
    done.errors = join(lines, "\n");
    return done;
}

}  // namespace

Git::Git(Path folder, StringMap env) : folder_(std::move(folder)), env_(std::move(env)) {
    for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
                             "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX", "GIT_NAMESPACE", "GIT_QUARANTINE_PATH",
                             "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE"}) {
        env_.erase(name);
    }
    env_["GIT_TERMINAL_PROMPT"] = "0";
    env_["GIT_OPTIONAL_LOCKS"] = "0";  // or `git status` would refresh the user's index
    env_["LC_ALL"] = "C";
    if (is_windows) *this = with_config("core.longpaths", "true");
}

Git Git::in(Path folder) const {
    Git moved = *this;
    moved.folder_ = std::move(folder);
    return moved;
}

Git Git::with_variable(const std::string& name, std::string value) const {
    Git changed = *this;
    changed.env_[name] = std::move(value);
    return changed;
}

Git Git::with_time_limit(Duration limit) const {
    Git changed = *this;
    changed.time_limit_ = limit;
    return changed;
}

Git Git::with_stall_limit(Duration limit) const {
    Git changed = with_time_limit(std::chrono::hours(6));
    changed.stall_limit_ = limit;
    return changed;
}

Git Git::with_config(const std::string& key, std::string value) const {
    // As `git -c` passes it on. Before 2.31, which many images lack, git ignores GIT_CONFIG_COUNT.
    const std::string earlier = value_of(env_, "GIT_CONFIG_PARAMETERS");
    return with_variable("GIT_CONFIG_PARAMETERS",
                         earlier + (earlier.empty() ? "" : " ") + shell_quoted(key + "=" + std::move(value)));
}

bool Git::is_installed() const {
    return os::find_program("git", value_of(env_, "PATH")).has_value();
}

os::Command Git::command(const Strings& arguments) const {
    os::Command result{{"git"}, env_, folder_};
    append(result.argv, arguments);
    return result;
}

os::Captured Git::attempt(const Strings& arguments, std::string_view input) const {
    if (!stall_limit_) return os::capture(command(arguments), input, time_limit_);
    os::CapturedProcess process(command(arguments), time_limit_);
    process.write(input);
    return finish_unless_stalled(process, *stall_limit_);
}

std::string Git::run(const Strings& arguments, std::string_view input) const {
    os::Captured done = attempt(arguments, input);
    if (done.status.ok()) return std::move(done.output);
    const std::string message = fmt::format("git {} failed: {}", arguments.at(0), failure_message(done));
    const bool is_refused = is_access_denied(message) ||
                            mentions_any(message, {"not our ref", "unadvertised object", "couldn't find remote ref",
                                                   "does not appear to be a git repository"});
    if (is_machine_fault(done) || (stall_limit_ && !is_refused)) throw TemporaryError("{}", message);
    throw Error("{}", message);
}

std::optional<std::string> Git::ask(const Strings& arguments) const {
    return answer_of(arguments.at(0), attempt(arguments));
}

std::optional<std::string> answer_of(std::string_view command, os::Captured done) {
    if (is_machine_fault(done)) throw TemporaryError("git {} failed: {}", command, failure_message(done));
    if (!done.status.ok()) return std::nullopt;
    if (done.output.ends_with('\n')) done.output.pop_back();
    return std::move(done.output);
}

std::string failure_message(const os::Captured& done) {
    const Strings lines = nonblank_lines(done.errors);
    return lines.empty() ? done.status.describe() : join(lines, " ");
}

bool is_machine_fault(const os::Captured& done) {
    if (done.has_timed_out) return true;
    // With the line end, since a path in the message could hold the same words.
    return !done.status.ok() &&
           (done.status.was_killed() ||
            mentions_any(done.errors + "\n",
                         {": No space left on device\n", ": Disk quota exceeded\n", ": Input/output error\n",
                          ": Too many open files\n", ": Cannot allocate memory\n", ": Read-only file system\n",
                          ". Out of diskspace\n"}));
}

bool is_access_denied(std::string_view message) {
    return mentions_any(message, {"Authentication failed", "terminal prompts disabled", "not found", "error: 401",
                                  "error: 403", "Permission denied", "you don't have permission"});
}

Strings split_entries(std::string_view output) {
    Strings entries = split(output, '\0');
    std::erase(entries, "");
    return entries;
}

bool is_commit_id(std::string_view text) {
    return (text.size() == 40 || text.size() == 64) &&
           text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

std::string without_credentials(const std::string& url) {
    const auto host = url.find("://");
    if (!url.starts_with("http") || host == std::string::npos) return url;
    const auto at = url.rfind('@', url.find('/', host + 3));
    return at != std::string::npos ? url.substr(0, host + 3) + url.substr(at + 1) : url;
}

std::pair<std::string, std::string> token_config(std::string_view url, std::string_view token) {
    const std::string_view origin = url.substr(0, url.find('/', url.find("://") + 3));
    return {fmt::format("http.{}/.extraheader", origin),
            "AUTHORIZATION: basic " + base64(fmt::format("x-access-token:{}", token))};
}

std::optional<RemoteRef> find_remote_ref(const Git& git, const std::string& url, const std::string& ref) {
    const Strings candidates =
        ref == "HEAD" || ref.starts_with("refs/") ? Strings{ref} : Strings{"refs/heads/" + ref, "refs/tags/" + ref};
    Strings arguments{"ls-remote", "--symref", "--", url};
    for (const auto& name : candidates) arguments.insert(arguments.end(), {name, name + "^{}"});

    StringMap commits;
    StringMap targets;
    for (const auto& line : nonblank_lines(git.run(arguments))) {
        const Strings fields = split(line, '\t');
        if (fields[0].starts_with("ref: ")) {
            targets[fields.back()] = fields[0].substr(5);
        } else {
            commits[replace_all(fields.back(), "^{}", "")] = fields[0];
        }
    }
    for (const auto& name : candidates) {
        if (commits.contains(name)) return RemoteRef{targets.contains(name) ? targets[name] : name, commits[name]};
    }
    return std::nullopt;
}

}  // namespace ciorch::git
