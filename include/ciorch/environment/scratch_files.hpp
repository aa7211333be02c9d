#pragma once

#include <string>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::environment {

/// The runner's own small files in a job's folder, whose names start with `_`. One that has served is emptied and kept
/// as a spare, since renaming a file costs far less than making one and removing it.
class ScratchFiles {
public:
    /// Throws Error.
    void make(const std::string& path, std::string_view content = {});
    void release(const std::string& path) { release(path, os::plain_file_size(path)); }
    /// For a caller that has just asked os::plain_file_size().
    void release(const std::string& path, std::optional<std::uint64_t> size);

    void adopt(std::string path) { spares_.push_back(std::move(path)); }
    bool is_spare(const std::string& path) const;

private:
    Strings spares_;
};

}  // namespace ciorch::environment
