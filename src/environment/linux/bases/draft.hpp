#pragma once

#include "ciorch/environment/bases.hpp"

namespace ciorch::environment {

/// A folder in which the root file system of a base is being made, as `root`. All of it throws Error.
struct Draft {
    /// Runs a script for `sh -e` as root, in this folder. Its standard output is the user's, and its standard error
    /// tells why `what` has failed.
    void run(std::string_view what, const std::string& script, const Strings& arguments,
             StringMap variables = {}) const;

    Path root() const { return folder / "root"; }

    const HostSettings& settings;
    Path folder;
    bool has_all_ids;
};

/// The lines of a log that say most about a failure, as one line.
std::string cause_in_log(const std::string& log);

/// Fills the draft's root from a tarball, or a folder or archive of an image. Returns the image's variables.
StringMap import_file(const Draft& draft, const Path& file);
/// The same through the containers' engine.
StringMap import_image(const Draft& draft, const std::string& image);

/// Makes the whole of a base in an empty folder. Of the result, the members that tell its place are left empty.
Base build_base(const BaseSource& source, const Draft& draft);

}  // namespace ciorch::environment
