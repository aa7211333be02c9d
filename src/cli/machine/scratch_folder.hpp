#pragma once

#include "ciorch/os/files.hpp"

namespace ciorch::cli {

/// A private folder that goes with this object, or after a kill when the next one of its prefix is made. Throws Error.
class ScratchFolder {
public:
    ScratchFolder(const Path& parent, std::string_view prefix);

    const Path& path() const { return folder_.path(); }

private:
    os::TemporaryFolder folder_;
    os::FileLock lock_;
};

}  // namespace ciorch::cli
