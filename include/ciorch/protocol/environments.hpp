#pragma once

// Descriptions of the environments that jobs run in, and of what jobs ask to have added to them.

#include <optional>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

#include "ciorch/expr/value.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::protocol {

/// What a machine's owner decides. Empty members stand for the defaults.
struct EnvironmentOptions {
    /// auto, sandbox or host
    std::string isolation;
    /// Paths of the host that sandboxes may read, may write, and do not see.
    Strings readable;
    Strings writable;
    Strings hidden;
    /// docker, podman, or the path of one
    std::string engine;
    bool denies_privileged = false;
    bool denies_host_mounts = false;
    /// Whether all jobs get $CONDA, and not only those that mention it.
    bool provides_conda = false;
    /// The age in days after which a conda specification is solved again.
    std::optional<double> solve_days;
    /// What jobs for `ubuntu-*` run in: ubuntu, local, host, the absolute path of a tarball, or an image.
    std::string base;
    /// The folder of the bases.
    std::string bases;
    /// The URL of Ubuntu's packages, and the file with the keys that they are signed with.
    std::string ubuntu_mirror;
    std::string ubuntu_keyring;
    /// own or host
    std::string network;
    /// For each job in a sandbox.
    std::uint64_t max_disk = 0;
    std::uint64_t max_processes = 0;
};
BOOST_DESCRIBE_STRUCT(EnvironmentOptions, (),
                      (isolation, readable, writable, hidden, engine, denies_privileged, denies_host_mounts,
                       provides_conda, solve_days, base, bases, ubuntu_mirror, ubuntu_keyring, network, max_disk,
                       max_processes))

enum class Isolation : std::uint8_t { host, sandbox, base, container, pod };
BOOST_DESCRIBE_ENUM(Isolation, host, sandbox, base, container, pod)

/// A job's folders, variables and isolation, as its worker sees them.
struct JobLayout {
    Isolation isolation = Isolation::host;
    /// The agent's name.
    std::string name;
    std::string architecture;
    /// Holds the next two, and the runner's own files.
    Path folder;
    Path workspace;
    Path temp;
    Path tool_cache;
    /// The variables below all others.
    StringMap variables;
    /// `container` and `services` of the `job` context.
    expr::Value containers;
    bool provides_conda = false;
    /// Whether the job's folder can show a checkout that other cells share.
    bool can_share_checkout = false;
    /// The packages that the repository's earlier jobs downloaded, to read.
    Path conda_downloads;
    /// The start of a command that runs a program for glibc, in a container that has none.
    Strings loader;
    /// The DOCKER_HOST of ciorch itself, which steps do not inherit.
    std::string docker_host;
    /// The job's own on the machine, which its SupervisorFolder is named after.
    Path job_folder;
    /// The machine's folder that holds `folder` under its whole path; empty when the machine has it at that path.
    Path root;
    /// Whether its container has only its own GPUs, numbered from 0. Apptainer shows all.
    bool has_own_devices = false;

    bool has_sandbox() const { return isolation == Isolation::sandbox || isolation == Isolation::base; }
    /// Where the machine has a path of `folder`.
    Path on_machine(const Path& path) const { return root.empty() ? path : root / path.relative_path(); }
    /// Where the job's own conda keeps what it downloads.
    Path own_conda_downloads() const { return folder / "_conda-packages"; }
};
BOOST_DESCRIBE_STRUCT(JobLayout, (),
                      (isolation, name, architecture, folder, workspace, temp, tool_cache, variables, containers,
                       provides_conda, can_share_checkout, conda_downloads, loader, docker_host, job_folder, root,
                       has_own_devices))

struct CondaSpec {
    /// Match specifications, or else all URLs of packages.
    Strings packages;
    /// Ahead of the user's; `nodefaults` leaves those out.
    Strings channels;
    /// The text of a .condarc that goes over the user's.
    std::string settings;
    /// The job's variables that affect the solver.
    StringMap variables;
    /// The action or key of the job that asks for it. Two owners never have one folder, whatever their packages.
    std::string owner;
};
BOOST_DESCRIBE_STRUCT(CondaSpec, (), (packages, channels, settings, variables, owner))

/// A conda environment, as the job's own copy.
struct CondaEnvironment {
    Path prefix;
    /// `URL#MD5`
    Strings packages;
    /// Whether the user's configuration names channels.
    bool has_user_channels = false;
    /// Whether what the job writes to ~/.condarc goes with the job.
    bool has_own_condarc = false;
};
BOOST_DESCRIBE_STRUCT(CondaEnvironment, (), (prefix, packages, has_user_channels, has_own_condarc))

/// One run of a container action.
struct ContainerStep {
    /// Letters and digits that no other step of the job has.
    std::string name;
    /// Empty for a `dockerfile`, whose folder is the context.
    std::string image;
    Path dockerfile;
    /// Empty for the image's.
    std::string entrypoint;
    Strings arguments;
    StringMap env;
};
BOOST_DESCRIBE_STRUCT(ContainerStep, (), (name, image, dockerfile, entrypoint, arguments, env))

}  // namespace ciorch::protocol
