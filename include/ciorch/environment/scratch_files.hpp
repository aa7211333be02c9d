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
    /// It is emptied by the next make() or empty_released(), so that a job's result need not wait for that.
    void release(std::string path);
    /// Throws Error.
    void empty_released();
    void adopt(std::string path, bool is_checked) { spares_.push_back({std::move(path), is_checked}); }
    /// For when something else may have changed the spares. release() includes it, since it follows a step.
    void forget_checks();
    bool is_spare(const std::string& path) const;

private:
    struct Spare {
        std::string path;
        /// It was seen to be an empty plain file.
        bool is_checked = false;
    };

    Strings released_;
    std::vector<Spare> spares_;
};

}  // namespace ciorch::environment
