#pragma once

#include "../commands.hpp"

namespace ciorch::cli {

struct BaseOptions {
    /// As for `--base`, or what `base list` shows.
    Strings names;
    bool json = false;
    bool all = false;
    settings::Values settings;
};

int list_bases(const BaseOptions& options);
int build_bases(const BaseOptions& options);
int remove_bases(const BaseOptions& options);

}  // namespace ciorch::cli
