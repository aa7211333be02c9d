#pragma once

// The one definition of each setting. Flags, variables, the keys of files and docs/settings.md come from it.

#include <variant>

#include "ciorch/protocol/environments.hpp"
#include "ciorch/store/caches.hpp"

namespace ciorch::settings {

/// How a local run or an agent uses its machine.
struct MachineOptions {
    /// 0 for as many as there are processors.
    std::uint64_t parallel = 0;
    Strings gpu_ids;
    /// `LABELGLOB=host` or `LABELGLOB=IMAGE`
    Strings platforms;
    protocol::EnvironmentOptions environments;
    /// For a local run whose jobs go to a pool: its name, the file that describes it, and where its agents call back.
    std::string pool;
    std::string pool_file;
    std::string listen;
};
BOOST_DESCRIBE_STRUCT(MachineOptions, (), (parallel, gpu_ids, platforms, environments, pool, pool_file, listen))

/// What the settings come to. Start from defaults().
struct Values {
    MachineOptions machine;
    Strings skip_platforms;
    std::string github_url;
    /// Empty for `github_url`.
    std::string actions_url;
    std::uint64_t log_cap = 0;
    std::uint64_t artifact_cap = 0;
    store::CacheLimits cache_limits;
    /// For the workspaces of failed cells.
    std::uint64_t failed_space = 0;

    /// Where `owner/repo` is fetched from: a URL or an absolute path, with no `/` at its end.
    std::string fetch_url() const;
};

enum class Type : std::uint8_t {
    /// true or false; its flag takes no value.
    toggle,
    /// A toggle whose target says the opposite. `--no-NAME` goes with `--allow-NAME`.
    grant,
    /// One of the words of its form.
    choice,
    text,
    url,
    path,
    /// A word, an image, or a path.
    base,
    count,
    size,
    days,
    /// A list that replaces the one before.
    list,
    /// These two add to the list before.
    paths,
    globs,
};

enum class Scope : std::uint8_t {
    /// What jobs run in and with: for local runs, agents and pools.
    job,
    /// What a machine has to give: for local runs and agents.
    machine,
    /// What a local run does, fetches and keeps.
    run,
};

/// What a repository's file may do with a setting.
enum class Narrowing : std::uint8_t { none, lower, add, strict_value };

struct Setting {
    /// Of its flag, without the dashes.
    std::string_view name;
    Type type;
    /// What stands for its value, such as `SIZE` or `own|host`.
    std::string_view form;
    std::variant<bool*, std::string*, Strings*, std::uint64_t*, double*, std::optional<double>*> target;
    std::string_view help;
    /// As a user would write it; empty when there is none, or the help tells it.
    std::string_view default_value;
    std::string_view variable;
    /// In files, where that is not its name.
    std::string_view other_key;
    Scope scope = Scope::job;
    bool takes_zero = false;
    Narrowing narrowing = Narrowing::none;
    /// For Narrowing::strict_value, the only one that a repository may set.
    std::string_view strict_value;

    std::string key() const { return std::string(other_key.empty() ? name : other_key); }
    bool is_list() const { return type == Type::list || type == Type::paths || type == Type::globs; }

    /// `texts` has one item unless it is a list. Relative paths start at `folder`. Throws Error with what is wrong in
    /// the value, for the caller to say where that is from.
    void set(const Strings& texts, const Path& folder) const;
    /// The same for what a file has under its key. Null changes nothing.
    void set(const expr::Value& value, const Path& folder) const;
};

/// With their targets in `values`.
std::vector<Setting> table(Values& values);
/// Throws Error for a name that is no setting's.
Setting find(Values& values, std::string_view name);
Strings names_of(std::initializer_list<Scope> scopes);

Values defaults();

}  // namespace ciorch::settings
