#include <cerrno>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

#include "ciorch/archive/archive.hpp"

#include "library.hpp"

namespace ciorch::archive {
namespace {

class Packer {
public:
    Packer(Fidelity fidelity, int level, int to, const EntryFilter& filter)
        : filter_(filter), exact_(fidelity == Fidelity::exact), writer_(Writer::tar_zstd(to, level)) {}

    void add(const Path& source, const std::string& name) {
        struct stat status{};
        if ((exact_ ? lstat(source.c_str(), &status) : stat(source.c_str(), &status)) != 0) refuse(source);
        auto content = filter_ ? filter_(source) : std::nullopt;
        // The size of a small file may be stale, or meaningless as in /proc.
        if (!content && !exact_ && S_ISREG(status.st_mode) && std::cmp_less(status.st_size, buffer_.size()))
            content = value_or_throw(os::read_file(source));
        const Entry entry = make_entry(name);
        archive_entry_set_mode(entry.get(), status.st_mode);
        archive_entry_set_mtime(entry.get(), status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
        if (S_ISREG(status.st_mode) && content) {
            archive_entry_set_size(entry.get(), std::ssize(*content));
            writer_.begin(entry.get());
            writer_.write(*content);
        } else if (S_ISREG(status.st_mode)) {
            add_file(source, name, status, entry.get());
        } else if (S_ISLNK(status.st_mode)) {
            archive_entry_copy_symlink(entry.get(), std::filesystem::read_symlink(source).c_str());
            writer_.begin(entry.get());
        } else if (S_ISDIR(status.st_mode)) {
            if (access(source.c_str(), R_OK | X_OK) != 0) refuse(source);
            writer_.begin(entry.get());
            if (!exact_) return;
            for (const Path& child : os::list_folder(source)) add(child, name + "/" + child.filename().native());
        }
    }

    void finish() { writer_.finish(); }

private:
    [[noreturn]] static void refuse(const Path& source) {
        os::throw_system_error(errno, "cannot read " + source.string());
    }

    void add_file(const Path& source, const std::string& name, const struct stat& status, archive_entry* entry) {
        if (exact_ && status.st_nlink > 1) {
            if (const auto [first, is_new] = linked_.try_emplace({status.st_dev, status.st_ino}, name); !is_new) {
                archive_entry_copy_hardlink(entry, first->second.c_str());
                writer_.begin(entry);
                return;
            }
        }
        const os::Fd file = value_or_throw(os::open_to_read(source));
        archive_entry_set_size(entry, status.st_size);
        writer_.begin(entry);
        for (auto left = static_cast<std::size_t>(status.st_size); left > 0;) {
            const auto count =
                os::read_some(file.get(), std::span(buffer_).first(std::min(left, buffer_.size()))).value_or(0);
            if (count == 0) throw Error("{} shrank while it was being read", source.string());
            writer_.write({buffer_.data(), count});
            left -= count;
        }
        struct stat after{};
        if (exact_ && fstat(file.get(), &after) == 0 &&
            std::tie(after.st_size, after.st_mtim.tv_sec, after.st_mtim.tv_nsec) !=
                std::tie(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec))
            throw Error("{} changed while it was being read", source.string());
    }

    const EntryFilter& filter_;
    bool exact_;
    Writer writer_;
    std::string buffer_ = std::string(std::size_t{256} << 10U, '\0');
    /// The first name of each file that has several.
    std::map<std::pair<dev_t, ino_t>, std::string> linked_;
};

bool lies_below_any(Path path, const std::set<Path>& others) {
    while (path.has_relative_path()) {
        path = path.parent_path();
        if (others.contains(path)) return true;
    }
    return false;
}

}  // namespace

void pack(const std::vector<Member>& members, Fidelity fidelity, int level, int to, const EntryFilter& filter) {
    Packer packer(fidelity, level, to, filter);
    std::set<Path> packed;
    for (const auto& [source, name] : members) {
        if (fidelity == Fidelity::exact && (lies_below_any(source, packed) || !packed.insert(source).second)) continue;
        packer.add(source, name);
    }
    packer.finish();
}

void convert_to_zip(int from, int to) {
    Reader reader(from);
    Writer writer = Writer::zip(to);
    while (archive_entry* entry = reader.next()) {
        const Entry copy = make_entry(archive_entry_pathname(entry));
        archive_entry_set_mode(copy.get(), archive_entry_mode(entry));
        archive_entry_set_size(copy.get(), archive_entry_size(entry));
        archive_entry_set_mtime(copy.get(), archive_entry_mtime(entry), 0);
        {
            const Utf8Locale locale;
            writer.begin(copy.get());
        }
        for (auto piece = reader.read(); !piece.empty(); piece = reader.read()) writer.write(piece);
    }
    writer.finish();
}

}  // namespace ciorch::archive
