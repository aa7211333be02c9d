#pragma once

#include <boost/describe/class.hpp>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::runner {

/// The folder and variables of the step that failed a job, for `ciorch shell`.
struct FailedStep {
    /// Masked. Empty when no step has failed.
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
BOOST_DESCRIBE_STRUCT(FailedStep, (), (step, folder, variables, withheld, logs_in))

}  // namespace ciorch::runner
