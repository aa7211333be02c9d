#pragma once

#include <boost/describe/class.hpp>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::runner {

/// What the step that failed a job ran with.
struct Scene {
    /// Masked. Empty when no step is to blame.
    std::string step;
    Path folder;
    StringMap variables;
    /// The names of the variables that are left out, since they hold a secret or come from `--env`.
    Strings withheld;
    /// Whether it ran the script that activates conda in login shells.
    bool logs_in = false;

    /// Where the worker of a job that does not succeed leaves it, as JSON.
    static Path file_in(const Path& job_folder) { return job_folder / "_scene.json"; }
};
BOOST_DESCRIBE_STRUCT(Scene, (), (step, folder, variables, withheld, logs_in))

}  // namespace ciorch::runner
