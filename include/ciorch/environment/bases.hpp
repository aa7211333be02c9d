#pragma once

// A base is a root file system like that of GitHub's Ubuntu machines, which jobs share through overlays.

#include "ciorch/environment/settings.hpp"

namespace ciorch::environment {

constexpr std::string_view base_home = "/home/runner";
constexpr std::string_view base_tool_cache = "/opt/hostedtoolcache";

/// The releases that a base can be built of, such as 24.04.
Strings ubuntu_versions();

/// What a base is made from.
struct BaseSource {
    enum class Kind : std::uint8_t { ubuntu, local, file, image };

    /// `text` is as for `--base`. The label tells which Ubuntu, if that does not.
    static BaseSource parse(const std::string& text, const std::string& label = {});

    /// As parse() takes it.
    std::string name() const;
    /// Changes when the source means another base.
    std::string identity(const HostSettings& settings) const;
    /// Whether it is put together from a distribution's packages.
    bool is_bootstrapped() const { return kind == Kind::ubuntu || kind == Kind::local; }
    /// What this machine lacks to build it, as a sentence.
    std::optional<std::string> lack(const HostSettings& settings) const;

    Kind kind;
    /// The version, the path or the image.
    std::string detail;
};

/// One state of a base, which never changes.
struct Base {
    /// The top one first. Each has its files in `root`.
    std::vector<Path> layer_folders() const;
    Path downloads() const { return folder / "downloads"; }
    /// The layers stay while the descriptors are open. Empty when they are gone.
    std::vector<os::Fd> hold() const;
    /// The default variables of a job, which a workflow's override.
    StringMap job_variables(const HostSettings& settings) const;

    /// The name of its source.
    std::string name;
    /// Such as "ubuntu-24.04".
    std::string distribution;
    Path folder;
    Strings layers;
    /// A layer above those, with newer lists of packages; empty for none.
    std::string lists;
    /// Whether its files belong to the subordinate ids, and its sudo is real.
    bool has_all_ids = false;
    bool has_apt = false;
    /// The variables that its image sets.
    StringMap variables;
    /// The packages that it has got from the catalogue.
    Strings added;
    Timestamp built_at = 0;
    Timestamp listed_at = 0;
};
BOOST_DESCRIBE_STRUCT(Base, (),
                      (name, distribution, folder, layers, lists, has_all_ids, has_apt, variables, added, built_at,
                       listed_at))

/// This user's bases, for any number of processes, each with one thread. All of it says on standard output what takes
/// time, and throws Error.
class BaseStore {
public:
    /// They must outlive it.
    explicit BaseStore(const HostSettings& settings) : settings_(settings) {}

    /// Empty when it is not built.
    std::optional<Base> read(const BaseSource& source) const;
    /// Empty when obtain() would have work to do.
    std::optional<Base> find(const BaseSource& source) const;
    /// Why it could not be built, if that was within `age`.
    std::optional<std::string> recent_failure(const BaseSource& source, Duration age) const;
    /// Builds it, or renews its lists of packages, unless that is done. With `is_anew` it is built in any case.
    Base obtain(const BaseSource& source, bool is_anew = false) const;
    /// For the jobs that start from now on.
    void add_packages(const Base& earlier, const Strings& packages) const;

    std::vector<Base> list() const;
    static void remove(const Base& base);
    /// Removes those that no job has used since then, and what is unfinished. Returns how many bases that were.
    std::size_t remove_idle(Timestamp since) const;

private:
    Path folder_of(const BaseSource& source) const;
    std::vector<Path> own_folders() const;

    const HostSettings& settings_;
};

/// Those to try for a label such as `ubuntu-latest`, in order.
std::vector<BaseSource> base_sources(const HostSettings& settings, const std::string& label);
/// Why a job would not even try to get it; empty when it is built, or may be.
std::optional<std::string> obstacle_to(const BaseSource& source, const HostSettings& settings);
/// GitHub's labels for the releases whose bases this machine has, or may be able to build.
Strings ubuntu_labels(const HostSettings& settings);

struct BaseChoice {
    /// Unset when the view of this machine has to serve.
    std::optional<Base> base;
    /// Why it is not what the label names; empty when it is.
    std::string shortfall;
};
BOOST_DESCRIBE_STRUCT(BaseChoice, (), (base, shortfall))

/// Empty when there is something to build first, unless it `may_work`. Throws
/// Error when the options have chosen one that cannot be built.
std::optional<BaseChoice> choose_base(const HostSettings& settings, const std::string& label, bool may_work);

}  // namespace ciorch::environment
