#include <map>
#include <set>
#include <tuple>

#include "ciorch/archive/archive.hpp"
#include "ciorch/os/file_status.hpp"

#include "library.hpp"

namespace ciorch::archive {
namespace {

class Packer {
public:
    Packer(Fidelity fidelity, int level, int to, const EntryFilter& filter)
        : filter_(filter), exact_(fidelity == Fidelity::exact), writer_(to, level) {}

    void add(const Path& source, const std::string& name) {
        using Type = std::filesystem::file_type;
        const auto status = os::file_status(source, !exact_);
        if (!status) os::throw_system_error(status.error(), "cannot read " + source.string());
        auto content = filter_ ? filter_(source) : std::nullopt;
        const Entry entry = make_entry(name);
        archive_entry_set_mode(entry.get(), AE_IFREG | status->permissions);
        archive_entry_set_mtime(entry.get(), status->modified.tv_sec, status->modified.tv_nsec);
        // The size of a small file may be stale, or meaningless as in /proc.
        if (status->type == Type::regular && (content || (!exact_ && status->size < buffer_.size()))) {
            if (!content) content = value_or_throw(os::read_file(source));
            archive_entry_set_size(entry.get(), std::ssize(*content));
            writer_.begin(entry.get());
            writer_.write(*content);
        } else if (status->type == Type::regular) {
            add_file(source, name, *status, entry.get());
        } else if (status->type == Type::symlink) {
            archive_entry_set_filetype(entry.get(), AE_IFLNK);
            archive_entry_copy_symlink(entry.get(), os::read_symlink(source).c_str());
            writer_.begin(entry.get());
        } else if (status->type == Type::directory) {
            os::check_listable(source);
            archive_entry_set_filetype(entry.get(), AE_IFDIR);
            writer_.begin(entry.get());
            if (!exact_) return;
            for (const Path& child : os::list_folder(source)) add(child, name + "/" + child.filename().native());
        }
    }

    void finish() { writer_.finish(); }

private:
    void add_file(const Path& source, const std::string& name, const os::FileStatus& status, archive_entry* entry) {
        if (exact_ && status.names > 1) {
            if (const auto [first, is_new] = linked_.try_emplace(status.identity, name); !is_new) {
                archive_entry_copy_hardlink(entry, first->second.c_str());
                writer_.begin(entry);
                return;
            }
        }
        const os::Fd file = value_or_throw(os::open_to_read(source));
        archive_entry_set_size(entry, static_cast<la_int64_t>(status.size));
        writer_.begin(entry);
        for (std::size_t left = status.size; left > 0;) {
            const auto count =
                os::read_some(file.get(), std::span(buffer_).first(std::min(left, buffer_.size()))).value_or(0);
            if (count == 0) throw Error("{} shrank while it was being read", source.string());
            writer_.write({buffer_.data(), count});
            left -= count;
        }
        const auto version = [](const os::FileStatus& of) {
            return std::tie(of.size, of.modified.tv_sec, of.modified.tv_nsec);
        };
        if (exact_ && version(os::file_status(file.get()).value_or(status)) != version(status))
            throw Error("{} changed while it was being read", source.string());
    }

    const EntryFilter& filter_;
    bool exact_;
    Writer writer_;
    std::string buffer_ = std::string(std::size_t{256} << 10U, '\0');
    /// The first name of each file that has several.
    std::map<decltype(os::FileStatus::identity), std::string> linked_;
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

}  // namespace ciorch::archive
