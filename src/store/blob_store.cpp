#include "ciorch/store/blob_store.hpp"

#include "ciorch/os/file_parts.hpp"

#include "bucket/bucket_objects.hpp"

namespace ciorch::store {
namespace {

class FileBlobStore final : public BlobStore {
public:
    explicit FileBlobStore(Home home) : home_(std::move(home)) {}

    os::Fd new_file() override { return os::make_unnamed_file(home_.caches()); }
    void write(const std::string& key, std::string_view bytes) override { os::replace_file(path_to_write(key), bytes); }
    void remove(const std::string& key) override { os::remove_tree(path_of(key)); }
    Result<os::Fd> open(const std::string& key) override { return os::open_to_read(path_of(key)); }
    Strings list(const std::string& prefix) override { return os::list_names(path_of(prefix)); }
    void check_room(std::uint64_t size) override { check_disk_room(home_.cache, size); }

    void touch(const std::string& key, std::optional<Timestamp> time) override {
        time ? os::set_modified_at(path_of(key), *time) : os::touch(path_of(key));
    }

    Draft stage(int file) override {
        return {os::size_of(file), {}, [this, file](const std::string& key) {
                    return os::publish_file(file, path_of(key));
                }};
    }

    Result<Draft> share(const std::string& key) override {
        Result<os::Fd> opened = open(key);
        if (!opened) return std::unexpected(opened.error());
        const auto file = std::make_shared<os::Fd>(std::move(*opened));
        Draft draft = stage(file->get());
        draft.put = [file, put = std::move(draft.put)](const std::string& other) { return put(other); };
        return draft;
    }

    Result<std::string> read_part(const std::string& key, std::uint64_t offset, std::uint64_t size) override {
        const Result<os::Fd> file = open(key);
        if (!file) return std::unexpected(file.error());
        const std::uint64_t end = os::size_of(file->get());
        return os::read_at(file->get(), offset, std::min(size, end - std::min(offset, end)));
    }

    Strings keys(const std::string& prefix) override {
        Strings found;
        std::error_code problem;
        // A folder that cannot be read must not pass for an empty one.
        for (const auto& entry : std::filesystem::directory_iterator(path_of(prefix), problem)) {
            const std::string name = Path(entry.path()).filename().native();
            if (name.starts_with('.')) continue;  // it is being written
            const std::string key = fmt::format("{}/{}", prefix, name);
            append(found, os::is_folder(path_of(key)) ? keys(key) : Strings{key});
        }
        if (problem && problem != std::errc::no_such_file_or_directory)
            os::throw_system_error(problem.value(), "cannot read " + path_of(prefix).string());
        return found;
    }

    Appender open_to_append(const std::string& key) override {
        return [file = std::make_shared<os::Fd>(os::open_to_append(path_to_write(key))), key](std::string_view bytes) {
            os::write_all(file->get(), bytes, key);
        };
    }

    std::optional<Info> find(const std::string& key) override {
        const Path path = path_of(key);
        std::error_code problem;
        if (std::filesystem::exists(path, problem)) return Info{os::size_of(path), os::modified_at(path)};
        if (problem) os::throw_system_error(problem.value(), "cannot read " + path.string());
        return std::nullopt;
    }

    Lock lock(const std::string& prefix) override {
        const Path folder = path_of(prefix);
        if (!os::exists(folder)) os::make_folders(folder);
        return std::make_shared<os::Fd>(os::lock(folder, os::LockMode::exclusive));
    }

    bool is_locked(const std::string& prefix) override {
        return os::exists(path_of(prefix)) && !os::try_lock(path_of(prefix), os::LockMode::shared);
    }

private:
    Path path_of(const std::string& key) const { return (key.starts_with("caches") ? home_.cache : home_.state) / key; }

    Path path_to_write(const std::string& key) const {
        Path path = path_of(key);
        if (!os::exists(path.parent_path())) os::make_folders(path.parent_path());
        return path;
    }

    Home home_;
};

}  // namespace

Result<std::string> BlobStore::read(const std::string& key) {
    try {
        return read_part(key, 0, UINT64_MAX);
    } catch (const TemporaryError&) {
        throw;
    } catch (const Error& error) {
        return failed("{}: {}", key, error.what());
    }
}

void check_disk_room(const Path& folder, std::uint64_t size) {
    std::error_code unknown;
    const std::filesystem::space_info space = std::filesystem::space(folder, unknown);
    if (!unknown && space.capacity > 0 && space.available < size)
        throw TemporaryError("the disk of {} has no room for {}", folder.string(), format_size(size));
}

std::unique_ptr<BlobStore> open_blob_store(const Storage& storage, const Clock& clock) {
    return storage.settings.has_bucket() ? open_bucket_blobs(storage, clock) : open_blob_store(storage.data);
}

std::unique_ptr<BlobStore> open_blob_store(const Home& home) {
    return std::make_unique<FileBlobStore>(home);
}

}  // namespace ciorch::store
