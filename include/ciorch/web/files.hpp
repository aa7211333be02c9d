#pragma once

#include <span>
#include <string_view>

namespace ciorch::web {

struct File {
    /// `index.html`, or an asset's name, which changes with its content.
    std::string_view name;
    std::string_view type;
    std::string_view bytes;
    std::string_view gzipped;
};

/// The pages as src/web/bundle.mjs has bundled them.
std::span<const File> files();

}  // namespace ciorch::web
