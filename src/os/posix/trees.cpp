#include "ciorch/os/trees.hpp"

#include <array>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ciorch/base/text.hpp"
#include "ciorch/os/file_status.hpp"

#include "../tree_copy.hpp"

namespace ciorch::os {
namespace {

class TreeCopier {
public:
    TreeCopier(const Path& from, const CopyOptions& options)
        : old_root_(from), new_root_(options.relocated_to), options_(options) {}

    void copy_folder(const std::string& from, const std::string& to) const {
        check_listable(from);
        make_folders(to);
        if (options_.open_to_all) open_to_all(to);
        for (const auto& name : list_names(from)) {
            if (name != options_.except || from != old_root_)
                copy_entry(fmt::format("{}/{}", from, name), fmt::format("{}/{}", to, name));
        }
    }

private:
    void copy_entry(const std::string& from, const std::string& to) const {
        struct stat status{};
        if (lstat(from.c_str(), &status) != 0) throw_system_error(errno, "cannot read " + from);
        if (S_ISDIR(status.st_mode)) {
            copy_folder(from, to);
        } else if (S_ISLNK(status.st_mode)) {
            const std::string target = std::filesystem::read_symlink(from);
            std::filesystem::create_symlink(new_root_.empty() ? target : replace_all(target, old_root_, new_root_), to);
        } else if (S_ISREG(status.st_mode) && (!options_.links || link(from.c_str(), to.c_str()) != 0)) {
            copy_file(from, to, status);
        }
    }

    void copy_file(const std::string& from, const std::string& to, const struct stat& status) const {
        const Fd copy(open(to.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!copy) throw_system_error(errno, "cannot write " + to);
        copy_content(value_or_throw(open_to_read(from)).get(), copy.get(), to);
        if (!new_root_.empty() && status.st_nlink == 1 && status.st_size > 0) relocate(copy.get(), status.st_size, to);
        const mode_t for_all = (status.st_mode & S_IXUSR) != 0 ? 0777 : 0666;
        fchmod(copy.get(), options_.open_to_all ? for_all : status.st_mode & 0777U);
        futimens(copy.get(), std::array{status.st_atim, status.st_mtim}.data());
    }

    void relocate(int fd, std::size_t size, const std::string& name) const {
        void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory == MAP_FAILED) throw_system_error(errno, "cannot change " + name);
        char* const end = static_cast<char*>(memory) + size;
        for (char* at = static_cast<char*>(memory);
             (at = static_cast<char*>(memmem(at, end - at, old_root_.data(), old_root_.size()))) != nullptr;) {
            at += new_root_.copy(at, old_root_.size());
        }
        munmap(memory, size);
    }

    std::string old_root_;
    std::string new_root_;
    const CopyOptions& options_;
};

}  // namespace

void copy_entries(const Path& from, const Path& to, const CopyOptions& options) {
    TreeCopier(from, options).copy_folder(from, to);
}

void open_to_all(const Path& folder) {
    chmod(folder.c_str(), 0777);
}

}  // namespace ciorch::os
