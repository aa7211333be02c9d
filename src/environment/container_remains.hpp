#pragma once

#include "ciorch/environment/container_engine.hpp"
#include "ciorch/environment/settings.hpp"
#include "ciorch/os/sandbox.hpp"

namespace ciorch::environment {

/// Written before a job makes its first container, so that all of them can be found after a crash.
struct ContainerRecord {
    ContainerEngine engine;
    /// Of its network, and the start of its volumes' names. Its containers have it as the value of a label.
    std::string name;
    /// One that has had the job's folder, and so can remove what it wrote there.
    std::string image;
    /// Where the machine has the job's files, when that is not the job's folder.
    Path work_folder;

    std::string label() const { return "dev.ciorch.job=" + name; }
    void write(const Path& file) const;
    static std::optional<ContainerRecord> read(const Path& file);
};
BOOST_DESCRIBE_STRUCT(ContainerRecord, (), (engine, name, image, work_folder))

/// An option that shows the host's `source` at `target`.
std::string bind_option(const Path& source, const Path& target, bool is_writable);

/// This very program with the host's own loader and libraries, and how any system that has those mounts starts it.
std::vector<os::Mount> carried_mounts();
Strings carried_command();

/// Lets any image run this very program.
struct CarriedProgram {
    /// `ciorch inside ARGUMENTS`
    explicit CarriedProgram(const Strings& arguments);

    /// Go before the image's name, and `command` after it.
    Strings options;
    Strings command;
};

/// The last arguments of `create` or `run`, for `ciorch inside ARGUMENTS` in `image` with `mounts`.
Strings carrying_arguments(const std::vector<os::Mount>& mounts, const std::string& image, const Strings& arguments);

}  // namespace ciorch::environment
