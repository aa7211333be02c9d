#pragma once

// What both a job and its supervisor need to know of a CondaSpec.

#include <functional>

#include "ciorch/protocol/environments.hpp"

namespace ciorch::protocol {

/// Puts the result of `change` for each channel and each package's URL, in the settings too. Throws Error.
CondaSpec change_locations(CondaSpec spec, const std::function<std::string(const std::string&)>& change);
Strings locations_in(const CondaSpec& spec);

/// Whether it is a URL or path of a package's file.
bool is_package_file(std::string_view location);
/// Empty unless the location is a path or a `file:` URL.
std::optional<Path> local_path_of(std::string_view location);

/// Whether a job's variable may reach the supervisor's solver: it chooses among packages, and names no file or program.
bool steers_solver(std::string_view variable);

/// Throws Error.
expr::Object read_condarc(std::string_view name, std::string_view text);
/// A line for each key.
std::string condarc_text(const expr::Object& settings);
/// Where conda and mamba look for settings, with those that win first. `installation` may be empty.
std::vector<Path> condarc_files(const Path& home, const StringMap& variables, const Path& installation);
/// Micromamba reads no other file once CONDARC names one, so that one must hold them all. It adds to `settings` what
/// the files have: further keys, and further items of lists. Throws Error.
expr::Object with_condarc_files(expr::Object settings, const std::vector<Path>& files);
/// Whether a .condarc, or lines of variables, tell conda which servers to trust.
bool sets_certificates_in(std::string_view text);

}  // namespace ciorch::protocol
