#include "targets.hpp"

#include "ciorch/plan/event_contexts.hpp"
#include "ciorch/settings/files.hpp"
#include "ciorch/workflow/load.hpp"

namespace ciorch::server {
namespace {

using expr::Value;

constexpr const char* is_skipped = "its commit message asks to skip CI";

std::string settings_folder() {
    return Path(settings::repository_file).parent_path();
}

/// Takes all that is directly in the settings' folder out of `contents`.
Result<std::string> take_settings(git::Repository::Contents& contents) {
    std::string text = value_of(contents.files, settings::repository_file);
    const bool is_link =
        contains(contents.links, settings::repository_file) || contains(contents.links, settings_folder());
    const auto is_beside = [](const Path& path) {
        return path.parent_path() == settings_folder() && path.has_extension();
    };
    std::erase_if(contents.files, [&](const auto& file) { return is_beside(file.first); });
    std::erase_if(contents.links,
                  [&](const std::string& path) { return is_beside(path) || path == settings_folder(); });
    if (is_link) return failed("{} is behind a symbolic link, which is not followed", settings::repository_file);
    return text;
}

/// Of two files with one name, the later folder's counts.
void keep_workflows(StringMap& files) {
    std::map<Path, std::string> by_name;
    for (const auto& folder : plan::workflow_folders()) {
        for (const auto& [path, bytes] : files) {
            const Path name = Path(path).filename();
            // macOS leaves hidden companions, which get committed.
            if (path.starts_with(folder) && !name.native().starts_with("._")) by_name[name] = path;
        }
    }
    std::erase_if(files, [&](const auto& file) { return by_name[Path(file.first).filename()] != file.first; });
}

class TargetFinder {
public:
    TargetFinder(const git::Repository& mirror, const Repository& repository, const std::string& event,
                 const Value& payload)
        : mirror_(mirror), repository_(repository), payload_(payload), target_{{event, payload}} {}

    Result<Target> find() {
        const std::string& event = target_.event.name;
        if (event == "push") return of_push();
        if (event.starts_with("pull_request")) return of_pull_request();
        if (event == "workflow_dispatch" || event == "create")
            return of_named(payload_["ref"].string(), payload_["ref_type"].string() == "tag");
        if (event == "release") return of_named(payload_["release"]["tag_name"].string(), true);
        if (const Value& group = payload_["merge_group"]; event == "merge_group") {
            read_base(group["base_ref"].truthy() ? group["base_ref"].string() : default_ref());
            return of_commit(group["head_ref"].string(), group["head_sha"].string());
        }
        if (event == "deployment" || event == "deployment_status") return of_deployment();
        if (const Value& run = payload_["workflow_run"]; run["event"].string().starts_with("pull_request"))
            target_.follows_fork =
                run["head_repository"]["full_name"].string() != run["repository"]["full_name"].string();
        return of_named({}, false);
    }

private:
    std::string default_ref() const { return "refs/heads/" + mirror_.default_branch(); }

    bool read(const std::string& ref, const std::string& revision) {
        Strings folders = plan::workflow_folders();
        folders.push_back(settings_folder());
        auto contents = mirror_.read(revision, folders, workflow::largest_file + 1);
        if (!contents) return false;
        const Result<std::string> own_settings = take_settings(*contents);
        target_.settings = base_settings_.value_or(own_settings);
        keep_workflows(contents->files);
        target_.ref = ref;
        target_.commit = contents->commit.id;
        if (target_.head.empty()) target_.head = target_.commit;
        target_.workflows = std::move(contents->files);
        target_.links = std::move(contents->links);
        message_ = std::move(contents->commit.message);
        return true;
    }

    /// Its settings count in place of those of the code that is to join it.
    std::optional<git::Repository::Contents> read_base(const std::string& ref) {
        auto base = mirror_.read(ref, {settings_folder()}, settings::largest_settings_file + 1);
        base_settings_.emplace(base ? take_settings(*base)
                                    : failed("there is no branch '{}' to take the settings from", printable(ref)));
        return base;
    }

    void obtain(const std::string& commit, const std::string& ref) const {
        if (!git::is_commit_id(commit) || !mirror_.fetch_commit(commit, ref))
            throw MissingCommit("the repository does not have the commit {}; a forced push may have removed it",
                                printable(commit));
    }

    Target of_commit(const std::string& ref, const std::string& commit) {
        if (git::is_commit_id(commit) && read(ref, commit)) return target_;
        obtain(commit, ref);
        if (!read(ref, commit)) throw MissingCommit("{} is not a commit", commit);
        return target_;
    }

    Result<Target> of_named(const std::string& name, bool is_tag) {
        Strings refs{"refs/heads/" + name, "refs/tags/" + name};
        if (is_tag) refs = {refs[1]};
        if (name.starts_with("refs/heads/") || name.starts_with("refs/tags/")) refs = {name};
        if (name.empty()) refs = {default_ref()};
        for (const auto& ref : refs) {
            if (read(ref, ref)) return target_;
        }
        if (const auto commit = target_.event.name == "workflow_dispatch" ? mirror_.find_commit(name) : std::nullopt)
            return of_chosen_commit(*commit);
        return failed("the repository has no branch or tag '{}'",
                      printable(name.empty() ? mirror_.default_branch() : name));
    }

    /// It gets a branch's name, and so its environments and caches, only when it is that branch's last commit.
    Result<Target> of_chosen_commit(const std::string& commit) {
        const StringMap refs = mirror_.refs();
        if (value_of(refs, default_ref()) == commit) return of_commit(default_ref(), commit);
        for (const auto& [ref, tip] : refs) {
            if (tip == commit) return of_commit(ref, commit);
        }
        return of_own_commit("refs/commits/" + commit, commit, refs);
    }

    /// The mirror has the commits of forks too, which must not run as the repository's own.
    Result<Target> of_own_commit(const std::string& ref, const std::string& commit, const StringMap& refs) {
        const Strings tips = map_items(refs, &StringMap::value_type::second);
        if (!mirror_.commits(tips, commit, 1).empty())
            return failed("the commit {} is on no branch or tag of the repository", commit);
        return of_commit(ref, commit);
    }

    /// It gets the branch or tag that it names, and so its environments, only when the commit is on that.
    Result<Target> of_deployment() {
        const std::string& name = payload_["deployment"]["ref"].string();
        const std::string& commit = payload_["deployment"]["sha"].string();
        if (!git::is_commit_id(commit) || !mirror_.read(commit, {}, 0)) obtain(commit, default_ref());
        const StringMap refs = mirror_.refs();
        for (const std::string& ref : {name, "refs/heads/" + name, "refs/tags/" + name}) {
            if (refs.contains(ref) && mirror_.merge_base(commit, refs.at(ref)) == commit) return of_commit(ref, commit);
        }
        return of_own_commit({}, commit, refs);
    }

    Result<Target> of_push() {
        if (payload_["deleted"].truthy()) return failed("{} was deleted", payload_["ref"].string());
        of_commit(payload_["ref"].string(), payload_["after"].string());
        if (forge::asks_to_skip(message_)) return failed("{}", is_skipped);
        const bool is_new = payload_["created"].truthy();
        // All of a first default branch is new, which passes every path filter.
        if (is_new && target_.ref == default_ref()) return target_;
        target_.event.changed_files = [&mirror = mirror_, is_new,
                                       before = is_new ? default_ref() : payload_["before"].string(),
                                       after = target_.commit] {
            const auto start = is_new ? mirror.merge_base(before, after) : before;
            return start ? mirror.changed(*start, after) : std::nullopt;
        };
        return target_;
    }

    Result<Target> of_pull_request() {
        const Value& request = payload_["pull_request"];
        const auto number = parse_count(request["number"].to_string());
        if (!number) return failed("it names no pull request");
        const std::string head = target_.head = request["head"]["sha"].string();
        const std::string base_ref = "refs/heads/" + request["base"]["ref"].string();
        target_.concerns_fork = forge::is_from_fork(request);
        obtain(head, forge::head_ref_of(repository_.forge, *number));
        const auto base = read_base(base_ref);
        if (!base) return failed("the repository has no branch '{}'", printable(request["base"]["ref"].string()));

        const bool is_merged = request["merged"].truthy();
        const std::string fork_point = is_merged ? request["base"]["sha"].string() : base->commit.id;
        target_.event.changed_files = [&mirror = mirror_, fork_point, head] {
            const auto start = git::is_commit_id(fork_point) ? mirror.merge_base(fork_point, head) : std::nullopt;
            return start && *start != head ? mirror.changed(*start, head) : std::nullopt;
        };
        if (target_.event.name == "pull_request_target") return of_named({}, false);
        if (is_merged) {
            const std::string& merge = request["merge_commit_sha"].string();
            if (!git::is_commit_id(merge) || !read(base_ref, merge)) read(base_ref, base->commit.id);
            return target_;
        }
        if (target_.event.name == "pull_request" &&
            forge::asks_to_skip(mirror_.read(head, {}, 0).value().commit.message))
            return failed("{}", is_skipped);
        const auto merge = mirror_.merge(base->commit.id, head);
        if (!merge)
            return failed("the pull request cannot be merged into {}: {}", plan::short_name(base_ref), merge.error());
        if (target_.concerns_fork)
            target_.approval = fmt::format("commit {} of the fork's pull request {}", head, *number);
        return of_commit(fmt::format("refs/pull/{}/merge", *number), *merge);
    }

    const git::Repository& mirror_;
    const Repository& repository_;
    const Value& payload_;
    Target target_;
    std::string message_;
    std::optional<Result<std::string>> base_settings_;
};

}  // namespace

std::optional<git::Repository::Contents> read_workflows(const git::Repository& mirror, const std::string& revision) {
    auto contents = mirror.read(revision, plan::workflow_folders(), workflow::largest_file + 1);
    if (contents) keep_workflows(contents->files);
    return contents;
}

Result<Target> find_target(const git::Repository& mirror, const Repository& repository, const std::string& event,
                           const Value& payload) {
    return TargetFinder(mirror, repository, event, payload).find();
}

}  // namespace ciorch::server
