#pragma once

#include "ciorch/protocol/environments.hpp"

namespace ciorch::builtin {

/// What a workflow wants of an environment.
struct CondaRequest {
    /// Takes environment.yml, a conda-lock file, or lines of specifications or URLs. Throws Error.
    static CondaRequest read(const Path& file, std::string_view architecture);

    /// In place of those that name the same package.
    void override_with(const Strings& packages);

    /// Whether it lists the files of packages, so that nothing is solved.
    bool is_exact() const;

    protocol::CondaSpec spec;
    std::string name;
    /// Lines of a requirements file, whose paths start at `folder`.
    Strings pip;
    Path folder;
    StringMap variables;
    /// Whether `pip` has all that its packages need.
    bool is_lock = false;
    /// Whether pip also replaces packages that conda has installed, as it does for `conda env update`.
    bool upgrades_with_pip = false;
    /// The packages in a lock file's other categories.
    Strings left_out;
};

/// In upper case.
std::string package_name_of(std::string_view spec);
bool is_yaml_file(const Path& file);

}  // namespace ciorch::builtin
