#include "mounts.hpp"

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/linux/sandbox.hpp"

namespace ciorch::os {
namespace {

/// The kernel writes blanks and backslashes as three octal digits.
std::string unescape_mount_point(std::string text) {
    for (const auto& [escape, character] : {std::pair{"\\040", " "}, {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}})
        text = replace_all(text, escape, character);
    return text;
}

}  // namespace

int restrict_mounts(const Path& target, Restriction restriction) {
    // The C library has mount_setattr() only from 2.36 on. Its argument starts with the attributes to set.
    constexpr unsigned recursive = 0x8000;
    std::array<std::uint64_t, 4> attributes{static_cast<std::uint64_t>(restriction)};
    return static_cast<int>(
        syscall(SYS_mount_setattr, AT_FDCWD, target.c_str(), recursive, attributes.data(), sizeof attributes));
}

void bind_mount(const Path& source, const Path& target, Access access) {
    if (mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0 ||
        (access == Access::read_only && restrict_mounts(target, Restriction::read_only) != 0)) {
        throw Error("cannot mount {}: {}", source.string(), last_error());
    }
}

void mount_new(const char* type, const Path& target, const char* options) {
    if (mount(type, target.c_str(), type, MS_NOSUID, options) != 0)
        throw Error("cannot mount a new {}: {}", type, last_error());
}

void set_propagation(const Path& target, unsigned long kind) {
    if (mount(nullptr, target.c_str(), nullptr, kind | MS_REC, nullptr) != 0)
        throw Error("cannot change the mounts of a new namespace: {}", last_error());
}

Path layer_of(const Path& layers, const Path& target) {
    Checksum checksum;
    checksum.add(target.native());
    return layers / checksum.hex();
}

void copy_owner_and_mode(const Path& model, const Path& folder) {
    struct stat status{};
    if (stat(model.c_str(), &status) != 0) return;
    std::ignore = chown(folder.c_str(), status.st_uid, status.st_gid);
    chmod(folder.c_str(), status.st_mode | S_IRWXU);
}

void mount_overlay(const std::vector<Path>& lower, const Path& upper, const Path& work, const Path& target,
                   bool is_privileged) {
    // A volatile overlay leaves a mark there that refuses the next.
    if (!make_new_folder(work) && remove_tree(work)) make_new_folder(work);
    // By descriptor, since the options cannot hold every path. Unless it is volatile, its end syncs the whole disk.
    std::vector<Fd> opened;
    const auto name_of = [&](const Path& folder) {
        const Fd& fd = opened.emplace_back(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
        if (!fd) throw Error("cannot open {}: {}", folder.string(), last_error());
        return fmt::format("/proc/self/fd/{}", fd.get());
    };
    Strings names;
    std::ranges::transform(lower, std::back_inserter(names), name_of);
    const std::string options =
        fmt::format("lowerdir={},upperdir={},workdir={},volatile,index=off,{}", join(names, ":"), name_of(upper),
                    name_of(work), is_privileged ? "redirect_dir=on" : "userxattr");
    if (mount("overlay", target.c_str(), "overlay", MS_NODEV, options.c_str()) != 0)
        throw Error("cannot mount an overlay of {}: {}", lower.back().string(), last_error());
}

void mount_copy_at(const std::vector<Path>& lower, const Path& target, const Path& upper, bool is_privileged) {
    if (make_new_folder(upper)) copy_owner_and_mode(lower.front(), upper);
    mount_overlay(lower, upper, upper.native() + ".work", target, is_privileged);
}

std::vector<Path> mount_points() {
    std::vector<Path> points;
    for (const auto& line : nonblank_lines(value_or_throw(read_file("/proc/self/mountinfo"))))
        points.emplace_back(unescape_mount_point(split(line, ' ').at(4)));
    std::ranges::sort(points);
    points.erase(std::ranges::unique(points).begin(), points.end());
    return points;
}

}  // namespace ciorch::os
