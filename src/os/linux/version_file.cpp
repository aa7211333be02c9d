#include "version_file.hpp"

#include <cstring>

#include <sys/mman.h>

namespace ciorch::os {
namespace {

/// The file is a row of these, each followed by its three texts.
struct EntryHead {
    FileVersion::Status status;
    FileVersion::Content content;
    std::uint64_t path_size = 0;
    std::uint64_t link_size = 0;
    std::uint64_t attributes_size = 0;
};

}  // namespace

VersionReader::VersionReader(Path file) : file_(std::move(file)) {
    if (!os::exists(file_)) return;
    const Fd input = value_or_throw(open_to_read(file_));
    const std::size_t size = size_of(input.get());
    if (size == 0) return;
    void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, input.get(), 0);
    if (bytes == MAP_FAILED) throw_system_error(errno, "cannot read " + file_.native());
    mapping_.reset(bytes, [size](void* start) { munmap(start, size); });
    rest_ = {static_cast<const char*>(bytes), size};
    advance();
}

std::string_view VersionReader::take(std::size_t size) {
    if (size > rest_.size()) throw Error("{} is damaged", file_.string());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

void VersionReader::advance() {
    next_.reset();
    if (rest_.empty()) return;
    EntryHead head;
    std::memcpy(&head, take(sizeof head).data(), sizeof head);
    next_ =
        FileVersion{head.status, head.content, take(head.path_size), take(head.link_size), take(head.attributes_size)};
}

const FileVersion* VersionReader::seek(std::string_view path) {
    while (next_ && next_->path < path) advance();
    return next_ && next_->path == path ? &*next_ : nullptr;
}

TreeVersion VersionReader::read_rest() {
    TreeVersion version{.storage = {mapping_}};
    version.files.reserve((rest_.size() / sizeof(EntryHead)) + 1);
    for (; next_; advance()) version.files.push_back(*next_);
    return version;
}

VersionWriter::VersionWriter(Path file) : file_(std::move(file)), draft_(file_.parent_path() / "draft") {
    remove_tree(draft_);
    output_ = create_file(draft_);
}

void VersionWriter::add(const FileVersion& version) {
    constexpr std::size_t buffer_size = std::size_t{256} << 10U;
    const EntryHead head{version.status, version.content, version.path.size(), version.link_target.size(),
                         version.attributes.size()};
    buffer_.append(reinterpret_cast<const char*>(&head), sizeof head);
    buffer_.append(version.path).append(version.link_target).append(version.attributes);
    if (buffer_.size() >= buffer_size) flush();
}

void VersionWriter::flush() {
    write_all(output_.get(), buffer_, file_.native());
    buffer_.clear();
}

void VersionWriter::finish() {
    flush();
    // Renaming over a file would have ext4 write the new one to the disk at once.
    remove_tree(file_);
    std::filesystem::rename(draft_, file_);
}

}  // namespace ciorch::os
