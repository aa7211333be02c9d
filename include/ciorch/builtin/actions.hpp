#pragma once

// The actions that ciorch carries itself, in place of the JavaScript ones of the same name.

#include <compare>
#include <string>
#include <string_view>

#include "ciorch/builtin/host_services.hpp"
#include "ciorch/protocol/job_storage.hpp"
#include "ciorch/workflow/action.hpp"
#include "ciorch/workflow/uses.hpp"

namespace ciorch::builtin {

/// A version of an original action.
struct Release {
    unsigned major = 0;
    unsigned minor = 0;
    unsigned patch = 0;

    auto operator<=>(const Release&) const = default;
};

/// What one run of an action is given. The accessors throw Error for a value that is missing or malformed.
struct Invocation {
    protocol::JobStorage& storage;
    HostServices& host_services;
    const protocol::JobLayout& layout;
    /// The `@ref` of `uses`, as release_tag() gives it.
    std::string ref;
    expr::Value inputs;
    expr::Value github;
    StringMap state;
    StringMap env;
    Path workspace;
    Path temp;
    /// Whether a checkout may be a view of one that other cells share.
    bool may_share_checkout = false;

    std::string input(std::string_view name, std::string_view if_empty = {}) const;
    bool has(std::string_view name) const { return !input(name).empty(); }
    std::string required(std::string_view name) const;
    bool flag(std::string_view name) const;
    /// For an original that takes anything but `true` for false. Other words than those two get a warning.
    bool lenient_flag(std::string_view name, bool if_empty = false) const;
    std::string choice(std::string_view name, const Strings& choices) const;
    /// Whether `ref` names this major version or an earlier one. A commit or branch stands for the latest.
    bool is_at_most(unsigned major) const;
    /// The same for any release. `v4` stands for the last release of v4.
    bool is_before(Release release) const;
    Path home() const;
};

using Entry = void (*)(const Invocation&);

struct Builtin {
    std::string_view name;
    std::vector<workflow::ActionInput> inputs;
    Entry main = nullptr;
    /// Runs at the end of a job that has succeeded.
    Entry post = nullptr;
    /// Runs when the step's turn has come, with only the inputs that the step gives. If it throws, the real action
    /// runs.
    Entry precondition = nullptr;
    /// Whether `post` only undoes what `main` has noted in its state. It then runs in failed jobs too, and not at all
    /// when there is no state.
    bool post_cleans_up = false;
};

/// Null when the action is not built in.
const Builtin* find(const workflow::Uses& uses);

/// The ref of `uses`. For the commit of an older release, it is the tag of one that behaves the same.
std::string release_tag(const workflow::Uses& uses);
/// Whether the input came with a later release of the original than the one that `uses` names.
bool predates_input(const workflow::Uses& uses, std::string_view input);

/// Copies the files of the input `repository` at the input `ref` to the input `folder`. No `repository` is the run's
/// own.
void provide_repository(const Invocation& call);

/// Sets the output `token` to a new GITHUB_TOKEN, which it masks.
void renew_token(const Invocation& call);

/// As text for another process of this program, which gives it to make_call() with its own of the rest. Throws Error.
std::string describe_call(Entry entry, const Invocation& call);
void make_call(std::string_view description, protocol::JobStorage& storage, HostServices& host_services,
               const protocol::JobLayout& layout);

/// For a process of its own: like any action, it writes workflow commands to standard output. Returns the exit code.
int run(const std::function<void()>& work);

}  // namespace ciorch::builtin
