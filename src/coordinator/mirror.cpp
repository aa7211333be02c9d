#include "ciorch/coordinator/mirror.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/git/checkout.hpp"
#include "ciorch/os/system.hpp"

namespace ciorch::coordinator {
namespace {

/// How long to wait for a server when there is something to fall back on.
constexpr Duration patience = std::chrono::seconds(10);
/// How long a token that could read a repository is taken to go on being able to.
constexpr Duration permit_life = std::chrono::minutes(10);
/// Tokens that rotate would leave permits without end.
constexpr Duration unused_permit_life = std::chrono::days(30);
constexpr std::string_view permit_prefix = "permit-";

/// Whether git's complaint is a server's answer, and not the lack of one. Forges hide a private repository as missing.
bool is_refusal(std::string_view complaint) {
    const Strings signs{"Authentication failed", "terminal prompts disabled", "not found", "error: 401", "error: 403",
                        "Permission denied",     "you don't have permission"};
    return std::ranges::any_of(signs, [&](const std::string& sign) { return complaint.contains(sign); });
}

Duration age_of(const Path& file) {
    return std::chrono::abs(Duration(timestamp_now() - os::modified_at(file)));
}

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

Path Mirror::permit_of(const std::string& token) const {
    return folder_ / (std::string(permit_prefix) + sha256_hex(url_ + "\n" + token).substr(0, 32));
}

bool Mirror::has_recent_permit() const {
    return age_of(permit_of(token_)) < permit_life || age_of(permit_of({})) < permit_life;
}

void Mirror::record_permit() const {
    os::write_file(permit_of(token_), "");
    for (const Path& file : os::list_folder(folder_)) {
        if (file.filename().native().starts_with(permit_prefix) && age_of(file) > unused_permit_life)
            os::remove_tree(file);
    }
}

bool Mirror::has(const std::string& ref) const {
    const std::string commit = git::is_commit_id(ref) ? ref : os::read_file(note_of(ref)).value_or("");
    return git::is_commit_id(commit) && os::is_folder(folder_ / commit) &&
           (os::exists(permit_of(token_)) || os::exists(permit_of({})));
}

Result<std::optional<git::RemoteRef>> Mirror::ask_server(const std::string& ref, const std::string& wanted) const {
    const bool has_fallback = has(wanted);
    const git::Git git = git_for(folder_, url_, token_);
    std::optional<git::RemoteRef> found;
    try {
        found = git::find_remote_ref(has_fallback ? git.with_time_limit(patience) : git, url_, ref);
    } catch (const Error& error) {
        if (is_refusal(error.what())) {
            // What a token may not read is not public either.
            for (const Path& permit : {permit_of(token_), permit_of({})}) os::remove_tree(permit);
        } else if (has_fallback) {
            // Or each job would wait for the server again.
            os::touch(permit_of(os::exists(permit_of(token_)) ? token_ : ""));
            return failed("{} cannot be reached", url_);
        }
        throw Error("{} does not exist, cannot be reached, or may not be read with this run's GITHUB_TOKEN ({})", url_,
                    error.what());
    }
    record_permit();
    return found;
}

protocol::Fetched Mirror::fetch(const std::string& ref) const {
    if (git::is_commit_id(ref)) {
        if (!has_recent_permit()) std::ignore = ask_server("HEAD", ref);
        return {unpack(ref), ref};
    }
    const Path note = note_of(ref);
    const std::string last = os::read_file(note).value_or("");
    const auto answer = ask_server(ref, ref);
    if (!answer)
        return {unpack(last), last, fmt::format("{}, so '{}' is taken as it was last seen", answer.error(), ref)};
    const std::optional<git::RemoteRef>& found = *answer;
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
