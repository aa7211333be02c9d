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
    /// How many are cached, whole or not.
    std::size_t environment_count() const;
};

/// A job called `job` with the `conda` key.
std::string with_conda(std::string_view conda, std::string_view script);

}  // namespace ciorch::test
