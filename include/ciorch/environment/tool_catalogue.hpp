#pragma once

// The programs that GitHub's Ubuntu images have, and where a base gets them from.

#include "ciorch/base/text.hpp"

namespace ciorch::environment {

/// ciorch's own in a base. `bin` has a stand-in for each program that the base lacks, which runs the one in `ready`.
/// `packages` lists what the distribution has of the catalogue, and `downloads` holds those that were fetched.
/// `repository` offers the other packages to apt, and those install their tool from conda.
constexpr std::string_view catalogue_folder = "/ciorch";

/// Programs that come together.
struct Tool {
    /// Empty unless all of `apt` is `available`.
    Strings apt_packages(const Strings& available) const;

    Strings programs;
    /// Either may be empty.
    Strings apt;
    Strings conda;
    /// What the names of its programs end in, such as `-14`, and those in conda's packages do not.
    std::string suffix;
    /// To install too, where the distribution or the channels have them.
    Strings apt_extras;
    Strings conda_extras;
    bool prefers_conda = false;
    /// For one that neither has: a script that puts it in Cargo's `bin`.
    std::string installer;
    /// For a library: its files in conda's environment, which belong at the same place in /usr. Each may end in `*`.
    Strings files;
    /// The text of those in /usr that the distributions' packages have otherwise than conda's.
    StringMap own_files;
};

const std::vector<Tool>& tool_catalogue();
/// Null for a program that the catalogue lacks.
const Tool* find_tool(std::string_view program);
/// The one whose first package of `apt` that is; null for none.
const Tool* find_tool_of_package(std::string_view package);
/// What a base of a distribution has from the start.
Strings core_packages();

/// Whether a job in a base can run it, besides the programs that every Linux has.
bool base_provides(std::string_view program);

}  // namespace ciorch::environment
