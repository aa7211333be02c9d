#pragma once

// The machine's files and the repository's. All of it throws Error, naming the file and the key.

#include "ciorch/settings/table.hpp"

namespace ciorch::settings {

/// The defaults, then /etc/ciorch/config.yml, then the user's ciorch/config.yml.
Values read_machine_files();

/// From the root of a repository.
constexpr const char* repository_file = ".ciorch/config.yml";
constexpr std::size_t largest_settings_file = std::size_t{256} << 10U;

struct Narrowed {
    /// Of the settings that the file has.
    Strings names;
    /// For the user, about limits that are above the machine's and so do not count.
    Strings warnings;
};
/// Lays the text of a repository's file over `values`, and refuses all that would grant. Messages call it `name`.
Narrowed narrow(Values& values, const std::string& name, std::string_view text);

}  // namespace ciorch::settings
