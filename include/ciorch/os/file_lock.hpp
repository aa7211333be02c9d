#pragma once

#include <cstdint>
#include <utility>

#include "ciorch/base/path.hpp"
#include "ciorch/os/fd.hpp"

namespace ciorch::os {

enum class LockMode : std::uint8_t { exclusive, shared };

/// An advisory lock on a file or folder that exists. Two locks exclude each other unless both are shared, even within
/// one process.
///
/// 1. lock() or try_lock() takes it.
/// 2. It is a descriptor, so it may be sent over a LocalChannel or kept by a forked process. Each copy holds the lock.
/// 3. It ends when the last copy is closed, which includes the death of its process, or at release().
class FileLock : public Fd {
public:
    FileLock() = default;
    explicit FileLock(Fd locked) : Fd(std::move(locked)) {}

    /// Ends the lock for all copies.
    void release();
};

/// Waits for the lock. Throws Error.
FileLock lock(const Path& path, LockMode mode);
/// The same for a folder, which it makes if there is none.
FileLock lock_folder(const Path& folder, LockMode mode);
/// The result is false when the path is locked or gone.
FileLock try_lock(const Path& path, LockMode mode);

}  // namespace ciorch::os
