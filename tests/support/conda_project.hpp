#pragma once

#include "support/project.hpp"

namespace ciorch::test {

/// A project whose user has configured conda to take packages from a folder. The tool is the real micromamba.
///
/// The channel has `tool` 1.0, `python` 3.9.5, 3.10.4 and 3.11.2, and `pip`. Each has a program of its name that prints
/// its version and the prefix that it was installed for. `tool` sets TOOL_HOME when it is activated.
class CondaProject : public Project {
public:
    explicit CondaProject(Setting setting = Setting::automatic);

    /// `prepare` is a script that may add files in the package's folder.
    void publish(const std::string& name, const std::string& version, const std::string& prepare = ":") const;
    /// As if the channel were a server's, of whose changes ciorch cannot know.
    void backdate_channel() const;
    /// How many are cached, whole or not.
    std::size_t environment_count() const;
};

/// A job called `job` with the `conda` key.
std::string with_conda(std::string_view conda, std::string_view script);

/// A step for the machine's own micromamba, with these further inputs.
std::string setup_micromamba_step(std::string_view inputs);
/// How many environments the log says were built.
std::size_t count_builds(const std::string& log);

}  // namespace ciorch::test
