#pragma once

#include <boost/describe/class.hpp>

#include "ciorch/os/process.hpp"

namespace ciorch::environment {

/// The `docker`, `podman` or `apptainer` command, with this process's environment, so that contexts and credential
/// helpers apply.
struct ContainerEngine {
    /// `choice` is empty for the first of those on the PATH. Fails with how to get one.
    static Result<ContainerEngine> find(const std::string& choice);

    bool is_podman() const { return program.filename().native().contains("podman"); }

    /// It serves only as apptainer.hpp says.
    bool is_apptainer() const { return program.filename().native().contains("apptainer"); }
    os::Command command(const Strings& arguments) const;
    /// Its trimmed output. Throws Error with the engine's message.
    std::string run(const Strings& arguments) const;
    /// The same for a command that has been run.
    std::string output_of(const Strings& arguments, const os::Captured& done) const;
    /// Empty when it fails, or takes a minute.
    std::optional<std::string> ask(const Strings& arguments) const;
    bool has_killed_for_memory(const std::string& container) const;
    /// With this process's outputs. Throws Error about `what`.
    void show(const Strings& arguments, std::string_view what) const;

    Path program;
    /// Over the environment. They say which engine is meant, also to a later process.
    StringMap variables;
};
BOOST_DESCRIBE_STRUCT(ContainerEngine, (), (program, variables))

}  // namespace ciorch::environment
