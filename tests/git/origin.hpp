#pragma once

#include "ciorch/git/checkout.hpp"
#include "ciorch/git/repository.hpp"
#include "ciorch/os/platform.hpp"

#include "support/project.hpp"

namespace ciorch::test {

/// "temporary" or "final" for the error that `call` throws, or else "none".
inline std::string failure_kind(const std::function<void()>& call) {
    try {
        call();
        return "none";
    } catch (const TemporaryError&) {
        return "temporary";
    } catch (const Error&) {
        return "final";
    }
}

/// A repository in root() that has no commit yet, and room beside it for mirrors, snapshots and checkouts.
class Origin : public Project {
public:
    explicit Origin(const std::string& format = "sha1") { shell("git init -q --object-format=" + format); }

    Path beside(const std::string& name) const { return root().parent_path() / name; }
    std::string id(const std::string& revision) const { return shell("git rev-parse " + shell_quoted(revision)); }
    /// Runs `script`, commits all, and returns the commit.
    std::string change(const std::string& script) const {
        return shell(script + "\ngit add -A; git commit -q --allow-empty -m change; git rev-parse HEAD");
    }
    git::Repository mirror() const { return {beside("mirror"), {.url = "file://" + root().native()}}; }

    /// What `script` prints in a new checkout, on one line. It is of the snapshot's commit unless another is asked for.
    std::string in_checkout(const git::Snapshot& snapshot, git::Checkout request, const std::string& script) const {
        const os::TemporaryFolder folder(beside("checkouts"), "");
        request.folder = folder.path();
        request.snapshot = git::Snapshot::open(snapshot.folder);
        request.url = snapshot.remote_url;
        request.origin = request.url.empty() ? "https://forge.invalid/lab/app" : request.url;
        if (request.commit.empty()) request.commit = snapshot.commit;
        const git::Git git(root(), {{"PATH", os::environment_variable("PATH")}, {"HOME", home()}});
        git::check_out(git, request, [](const std::string&) {});
        return join(nonblank_lines(shell(fmt::format("cd {}\n{}", shell_quoted(folder.path().native()), script))), " ");
    }
};

}  // namespace ciorch::test
