#include "ciorch/coordinator/action_cache.hpp"

#include <algorithm>
#include <thread>

#include "ciorch/base/clock.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/git/checkout.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::coordinator {
namespace {

constexpr Duration stall_limit_with_fallback = std::chrono::seconds(10);
/// For each local command of a checkout.
constexpr Duration checkout_limit = std::chrono::minutes(10);
/// How long a successful check of a token is trusted.
constexpr Duration access_life = std::chrono::minutes(10);
/// Rotating tokens would otherwise leave their files for ever.
constexpr Duration unused_access_life = std::chrono::days(30);
constexpr std::string_view access_prefix = "permit-";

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

ActionCache::ActionCache(const Path& root, std::string_view base_url, const std::string& repository, std::string token,
                         FetchLimits limits)
    : url_(fmt::format("{}/{}", base_url, repository)),
      token_(std::move(token)),
      folder_(root / sha256_hex(fold_case(url_)).substr(0, 24)),
      stall_limit_(limits.stall) {
    const Duration deadline = system_clock().monotonic() + limits.lock;
    while (true) {
        os::make_folders(folder_);
        lock_ = os::try_lock(folder_, os::LockMode::exclusive);
        if (lock_) return;
        if (system_clock().monotonic() >= deadline)
            throw TemporaryError("another fetch of {} has not ended within {}", url_, format_duration(limits.lock));
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
}

template <class Call>
auto ActionCache::unless_unreachable(const Call& call) const {
    const Path outage = folder_ / "outage";
    if (const Timestamp seen_at = os::modified_at(outage); created_at_ < seen_at && seen_at <= timestamp_now())
        throw TemporaryError("{}", os::read_file(outage).value_or(""));
    try {
        return call();
    } catch (const TemporaryError& error) {
        os::write_file(outage, error.what());
        throw;
    }
}

Path ActionCache::ref_file(const std::string& ref) const {
    return folder_ / ("ref-" + sha256_hex(ref).substr(0, 24));
}

Path ActionCache::access_file(const std::string& token) const {
    return folder_ / (std::string(access_prefix) + sha256_hex(url_ + "\n" + token).substr(0, 32));
}

bool ActionCache::has_recent_access() const {
    return age_of(access_file(token_)) < access_life || age_of(access_file({})) < access_life;
}

void ActionCache::record_access() const {
    os::write_file(access_file(token_), "");
    for (const Path& file : os::list_folder(folder_)) {
        if (file.filename().native().starts_with(access_prefix) && age_of(file) > unused_access_life)
            os::remove_tree(file);
    }
}

bool ActionCache::has(const std::string& ref) const {
    const std::string commit = git::is_commit_id(ref) ? ref : os::read_file(ref_file(ref)).value_or("");
    return git::is_commit_id(commit) && os::is_folder(folder_ / commit) &&
           (os::exists(access_file(token_)) || os::exists(access_file({})));
}

Result<std::optional<git::RemoteRef>> ActionCache::ask_remote(const std::string& ref, const std::string& wanted) const {
    const bool has_fallback = has(wanted);
    const Duration limit = has_fallback ? std::min(stall_limit_, stall_limit_with_fallback) : stall_limit_;
    const git::Git git = git_for(folder_, url_, token_).with_stall_limit(limit);
    std::optional<git::RemoteRef> found;
    try {
        found = unless_unreachable([&] { return git::find_remote_ref(git, url_, ref); });
    } catch (const Error& error) {
        if (git::is_access_denied(error.what())) {
            // What a token may not read is not public either.
            for (const Path& file : {access_file(token_), access_file({})}) os::remove_tree(file);
        } else if (has_fallback) {
            // Later jobs then do not wait for the remote again.
            os::touch(access_file(os::exists(access_file(token_)) ? token_ : ""));
            return failed("{} cannot be reached", url_);
        }
        const std::string message =
            fmt::format("{} does not exist, cannot be reached, or may not be read with this run's GITHUB_TOKEN ({})",
                        url_, error.what());
        if (dynamic_cast<const TemporaryError*>(&error) != nullptr) throw TemporaryError("{}", message);
        throw Error("{}", message);
    }
    record_access();
    return found;
}

protocol::Fetched ActionCache::fetch(const std::string& ref) const {
    if (git::is_commit_id(ref)) {
        if (!has_recent_access()) std::ignore = ask_remote("HEAD", ref);
        return {unpack(ref), ref};
    }
    const Path file = ref_file(ref);
    const std::string last = os::read_file(file).value_or("");
    const auto answer = ask_remote(ref, ref);
    if (!answer)
        return {unpack(last), last, fmt::format("{}, so '{}' is taken as it was last seen", answer.error(), ref)};
    const std::optional<git::RemoteRef>& found = *answer;
    if (!found) throw Error("{} has no branch or tag '{}', and a commit must be given in full", url_, ref);
    const Path files = unpack(found->commit);
    if (found->commit != last) os::replace_file(file, found->commit);
    return {files, found->commit};
}

Path ActionCache::unpack(const std::string& commit) const {
    Path files = folder_ / commit;
    if (!os::is_folder(files)) {
        const Path draft = folder_ / "draft";
        os::remove_tree(draft);
        const git::Git git = git_for(folder_, url_, token_).with_time_limit(checkout_limit);
        const git::Checkout request{.folder = draft, .url = url_, .commit = commit, .stall_limit = stall_limit_};
        unless_unreachable([&] { return git::check_out(git, request, [](const std::string&) {}); });
        os::remove_tree(draft / ".git");
        os::move_path(draft, files);
    }
    os::touch(files);
    return files;
}

}  // namespace ciorch::coordinator
