#include "ciorch/coordinator/mirror.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/git/checkout.hpp"
#include "ciorch/os/system.hpp"

namespace ciorch::coordinator {
namespace {

/// How long to wait for a server when there is something to fall back on.
constexpr Duration patience = std::chrono::seconds(10);

git::Git git_for(const Path& folder, const std::string& url, const std::string& token) {
    git::Git git(folder, os::environment_variables());
    git = git.with_config("core.autocrlf", "false").with_config("core.hooksPath", "/dev/null");
    if (token.empty()) return git;
    const auto [key, value] = git::token_config(url, token);
    return git.with_config(key, value);
}

}  // namespace

Mirror::Mirror(const Path& root, std::string_view base_url, const std::string& repository, std::string token)
    : url_(fmt::format("{}/{}", base_url, repository)),
      token_(std::move(token)),
      folder_(root / sha256_hex(fold_case(url_)).substr(0, 24)) {
    os::make_folders(folder_);
    lock_ = os::lock(folder_, os::LockMode::exclusive);
}

Path Mirror::note_of(const std::string& ref) const {
    return folder_ / ("ref-" + sha256_hex(ref).substr(0, 24));
}

bool Mirror::has(const std::string& ref) const {
    const std::string commit = git::is_commit_id(ref) ? ref : os::read_file(note_of(ref)).value_or("");
    return git::is_commit_id(commit) && os::is_folder(folder_ / commit);
}

protocol::Fetched Mirror::fetch(const std::string& ref) const {
    if (git::is_commit_id(ref)) return {unpack(ref), ref};
    const Path note = note_of(ref);
    const std::string last = os::read_file(note).value_or("");
    const bool has_fallback = has(ref);
    const git::Git git = git_for(folder_, url_, token_);
    std::optional<git::RemoteRef> found;
    try {
        found = git::find_remote_ref(has_fallback ? git.with_time_limit(patience) : git, url_, ref);
    } catch (const Error& error) {
        if (!has_fallback) throw Error("{} does not exist or cannot be reached ({})", url_, error.what());
        return {unpack(last), last,
                fmt::format("{} cannot be reached, so '{}' is taken as it was last seen", url_, ref)};
    }
    if (!found) throw Error("{} has no branch or tag '{}', and a commit must be given in full", url_, ref);
    const Path files = unpack(found->commit);
    if (found->commit != last) os::replace_file(note, found->commit);
    return {files, found->commit};
}

Path Mirror::unpack(const std::string& commit) const {
    Path files = folder_ / commit;
    if (!os::is_folder(files)) {
        const Path draft = folder_ / "draft";
        os::remove_tree(draft);
        git::check_out(git_for(folder_, url_, token_), {.folder = draft, .url = url_, .commit = commit},
                       [](const std::string&) {});
        os::remove_tree(draft / ".git");
        std::filesystem::rename(draft, files);
    }
    os::touch(files);
    return files;
}

}  // namespace ciorch::coordinator
