#include "ciorch/store/blob_store.hpp"

#include "ciorch/os/file_parts.hpp"

namespace ciorch::store {
namespace {

class FileBlobStore final : public BlobStore {
public:
    explicit FileBlobStore(Home home) : home_(std::move(home)) {}

    os::Fd new_file() override { return os::make_unnamed_file(home_.caches()); }
    bool put(const std::string& key, int file) override { return os::publish_file(file, path_of(key)); }
    void write(const std::string& key, std::string_view bytes) override { os::replace_file(path_to_write(key), bytes); }
    void touch(const std::string& key) override { os::touch(path_of(key)); }
    void remove(const std::string& key) override { os::remove_tree(path_of(key)); }
    Result<os::Fd> open(const std::string& key) override { return os::open_to_read(path_of(key)); }
    Strings list(const std::string& prefix) override { return os::list_names(path_of(prefix)); }

    void check_room(std::uint64_t size) override {
        std::error_code unknown;
        const std::filesystem::space_info space = std::filesystem::space(home_.cache, unknown);
        if (!unknown && space.capacity > 0 && space.available < size)
            throw TemporaryError("the disk of {} has no room for {}", home_.cache.string(), format_size(size));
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
    const Result<os::Fd> file = open(key);
    if (!file) return std::unexpected(file.error());
    try {
        return os::read_at(file->get(), 0, os::size_of(file->get()));
    } catch (const Error& error) {
        return failed("{}: {}", key, error.what());
    }
}

std::unique_ptr<BlobStore> open_blob_store(const Home& home) {
    return std::make_unique<FileBlobStore>(home);
}

}  // namespace ciorch::store
