#include "ciorch/git/git.hpp"

#include "ciorch/base/encoding.hpp"

namespace ciorch::git {

Git::Git(Path folder, StringMap env) : folder_(std::move(folder)), env_(std::move(env)) {
    for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
                             "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX", "GIT_NAMESPACE", "GIT_QUARANTINE_PATH",
                             "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE"}) {
        env_.erase(name);
    }
    env_["GIT_TERMINAL_PROMPT"] = "0";
    env_["GIT_OPTIONAL_LOCKS"] = "0";  // or `git status` would refresh the user's index
    env_["LC_ALL"] = "C";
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
    return os::capture(command(arguments), input, time_limit_);
}

std::string Git::run(const Strings& arguments, std::string_view input) const {
    os::Captured done = attempt(arguments, input);
    if (done.status.ok()) return std::move(done.output);
    throw Error("git {} failed: {}", arguments.at(0), complaint_of(done));
}

std::optional<std::string> Git::ask(const Strings& arguments) const {
    os::Captured done = attempt(arguments);
    if (!done.status.ok()) return std::nullopt;
    if (done.output.ends_with('\n')) done.output.pop_back();
    return std::move(done.output);
}

std::string complaint_of(const os::Captured& done) {
    const Strings complaints = nonblank_lines(done.errors);
    return complaints.empty() ? done.status.describe() : join(complaints, " ");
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
    const auto at = url.rfind('@', url.find('/', host + 3));
    return url.starts_with("http") && at != std::string::npos ? url.substr(0, host + 3) + url.substr(at + 1) : url;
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
