// Windows cannot lock a folder, and its locks on a file keep readers out. So each file or folder is locked through one
// byte of a file that all users share. Its identity tells which, so the lock follows it when it is renamed.

#include "ciorch/os/file_lock.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/os/platform.hpp"

#include "win32.hpp"

namespace ciorch::os {
namespace {

OVERLAPPED request_at(std::uint64_t offset) {
    OVERLAPPED request{};
    request.Offset = static_cast<DWORD>(offset);
    request.OffsetHigh = static_cast<DWORD>(offset >> 32U);
    return request;
}

std::uint64_t byte_for(const FileStatus& status) {
    Checksum checksum;
    checksum.add(fmt::format("{} {}", status.identity.first, status.identity.second));
    return std::stoull(checksum.hex(), nullptr, 16) >> 2U;
}

FileLock lock_with(const Path& path, LockMode mode, DWORD flags) {
    // While it is open, no new file can get its identity.
    const auto locked = std::make_shared<Fd>(open_entry(path, FILE_READ_ATTRIBUTES));
    const auto status = file_status(locked->get());
    if (!status) return {};
    const Path table = shared_memory_folder() / "ciorch.locks";
    Fd fd = open_entry(table, GENERIC_READ);
    if (!fd) fd = open_entry(table, GENERIC_READ, OPEN_ALWAYS);
    if (!fd) throw_last_error("cannot open " + table.native());
    OVERLAPPED request = request_at(byte_for(*status));
    if (mode == LockMode::exclusive) flags |= LOCKFILE_EXCLUSIVE_LOCK;
    if (LockFileEx(handle_of(fd.get()), flags, 0, 1, 0, &request) == 0) return {};
    set_state(fd.get(), {.locked = locked, .locked_byte = byte_for(*status)});
    return FileLock(std::move(fd));
}

}  // namespace

void FileLock::release() {
    OVERLAPPED request = request_at(state_of(get()).locked_byte);
    UnlockFileEx(handle_of(get()), 0, 1, 0, &request);
    close();
}

FileLock lock(const Path& path, LockMode mode) {
    FileLock taken = lock_with(path, mode, 0);
    if (!taken) throw_system_error(os::exists(path) ? last_errno() : ENOENT, "cannot lock " + path.native());
    return taken;
}

FileLock try_lock(const Path& path, LockMode mode) {
    return lock_with(path, mode, LOCKFILE_FAIL_IMMEDIATELY);
}

}  // namespace ciorch::os
