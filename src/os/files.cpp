#include "ciorch/os/files.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "ciorch/os/file_parts.hpp"
#include "ciorch/os/file_status.hpp"

namespace ciorch::os {

Result<std::string> read_file(const Path& path, std::size_t limit) {
    const auto fd = open_to_read(path);
    if (!fd) return std::unexpected(fd.error());
    std::string bytes;
    std::array<char, 16384> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (bytes.size() < limit) {
        const auto count = read_some(fd->get(), buffer).value_or(0);
        if (count == 0) break;
        bytes.append(buffer.data(), std::min(count, limit - bytes.size()));
    }
    return bytes;
}

void read_pieces(int fd, const std::function<void(std::string_view)>& consume) {
    std::array<char, 65536> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (const auto count = read_some(fd, buffer).value_or(0)) consume({buffer.data(), count});
}

void write_file(const Path& path, std::string_view bytes) {
    write_all(create_file(path).get(), bytes, path.native());
}

void append_to_file(const Path& path, std::string_view bytes) {
    write_all(open_to_append(path).get(), bytes, path.native());
}

std::uint64_t size_of(int fd) {
    return file_status(fd).value_or(FileStatus()).size;
}

std::uint64_t size_of(const Path& path) {
    return file_status(path, true).value_or(FileStatus()).size;
}

bool is_same_file(int fd, const Path& path) {
    const auto one = file_status(fd);
    const auto other = file_status(path, true);
    return one && other && one->identity == other->identity;
}

bool is_same_file(int first, int second) {
    const auto one = file_status(first);
    const auto other = file_status(second);
    return one && other && one->identity == other->identity;
}

bool is_regular_file(int fd) {
    return file_status(fd).value_or(FileStatus()).type == std::filesystem::file_type::regular;
}

std::vector<Path> list_folder(const Path& folder) {
    std::vector<std::string> names = list_names(folder);
    std::ranges::sort(names);
    std::vector<Path> entries;
    entries.reserve(names.size());
    for (const auto& name : names) entries.push_back(folder / name);
    return entries;
}

bool is_within(const Path& path, const Path& folder) {
    const Path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
    return !relative.empty() && *relative.begin() != "..";
}

void rewind(int fd) {
    seek(fd, 0);
}

FileLock lock_folder(const Path& folder, LockMode mode) {
    make_folders(folder);
    return lock(folder, mode);
}

void move_path(const Path& from, const Path& to) {
    constexpr int most_tries = is_windows ? 50 : 1;
    for (int tries = 1;; ++tries) {
        std::error_code problem;
        std::filesystem::rename(from, to, problem);
        if (!problem) return;
        if (tries == most_tries || !os::exists(from))
            throw_system_error(problem.value(), fmt::format("cannot move {} to {}", from.string(), to.string()));
        std::this_thread::sleep_for(Duration(100));
    }
}

void set_modified_at(const Path& path, Timestamp time) {
    // The two clocks differ by a constant, which not every standard library can convert by.
    const Duration change(time - modified_at(path));
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) + change);
}

}  // namespace ciorch::os
