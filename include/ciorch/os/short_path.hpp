#pragma once

#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// Another name for a file in any folder, which fits the 107 bytes of a socket's address for as long as this lives.
class ShortPath {
public:
    /// Throws Error when the folder cannot be reached.
    explicit ShortPath(const Path& path);

    const std::string& text() const { return text_; }

private:
    Fd folder_;
    std::string text_;
};

}  // namespace ciorch::os
