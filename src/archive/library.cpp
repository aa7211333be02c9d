#include "library.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <system_error>

#include "ciorch/os/fd.hpp"
#include "ciorch/os/files.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::archive {
namespace {

constexpr std::size_t block_size = std::size_t{256} << 10U;
/// Each takes some 20 MB at the default level.
constexpr unsigned most_threads = 4;

std::string message_of(::archive* handle) {
    const char* message = archive_error_string(handle);
    return message == nullptr ? "unknown cause" : message;
}

}  // namespace

Utf8Locale::Utf8Locale() : utf8_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), previous_(uselocale(utf8_)) {}

Utf8Locale::~Utf8Locale() {
    uselocale(previous_);
    if (utf8_ != nullptr) freelocale(utf8_);
}

Reader::Reader(int fd) : archive_(archive_read_new(), archive_read_free) {
    std::array<char, 2> magic{};
    os::rewind(fd);
    os::read_some(fd, magic);
    os::rewind(fd);
    is_zip_ = magic == std::array{'P', 'K'};
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_filter_gzip(archive_.get());
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_zip(archive_.get());
    if (archive_read_open_fd(archive_.get(), fd, block_size) != ARCHIVE_OK) fail();
}

void Reader::fail() const {
    throw Error("the archive is damaged: {}", message_of(archive_.get()));
}

archive_entry* Reader::next() {
    std::optional<Utf8Locale> locale;
    if (is_zip_) locale.emplace();
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) return nullptr;
    if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || archive_entry_pathname(entry) == nullptr) fail();
    position_ = hole_ = 0;
    block_ = {};
    return entry;
}

std::string_view Reader::read() {
    static const std::array<char, 4096> zeros{};
    while (hole_ == 0 && block_.empty()) {
        const void* data = nullptr;
        std::size_t size = 0;
        la_int64_t offset = 0;
        const int status = archive_read_data_block(archive_.get(), &data, &size, &offset);
        if (status != ARCHIVE_OK && status != ARCHIVE_EOF) fail();
        hole_ = std::max<la_int64_t>(offset - position_, 0);
        if (status == ARCHIVE_EOF && hole_ == 0) return {};
        if (status == ARCHIVE_OK) block_ = {static_cast<const char*>(data), size};
        position_ += hole_ + static_cast<la_int64_t>(block_.size());
    }
    if (hole_ == 0) return std::exchange(block_, {});
    const auto size = std::min<la_int64_t>(hole_, zeros.size());
    hole_ -= size;
    return {zeros.data(), static_cast<std::size_t>(size)};
}

Writer::Writer() : archive_(archive_write_new(), archive_write_free) {}

Writer Writer::tar_zstd(int fd, int level) {
    Writer writer;
    ::archive* handle = writer.archive_.get();
    writer.check(archive_write_set_format_pax(handle));

    writer.check(archive_write_add_filter_zstd(handle));
    writer.check(archive_write_set_filter_option(handle, "zstd", "compression-level", std::to_string(level).c_str()));
    const unsigned threads = std::min(os::cpu_count(), most_threads);
    writer.check(archive_write_set_filter_option(handle, "zstd", "threads", std::to_string(threads).c_str()));
    writer.open(fd);
    return writer;
}

Writer Writer::zip(int fd) {
    Writer writer;
    writer.check(archive_write_set_format_zip(writer.archive_.get()));
    // Deflate at level 0 rather than "store": streaming readers need the format's own end marks.
    writer.check(archive_write_set_format_option(writer.archive_.get(), "zip", "compression-level", "0"));
    writer.check(archive_write_zip_set_compression_deflate(writer.archive_.get()));
    writer.open(fd);
    return writer;
}

void Writer::open(int fd) {
    check(archive_write_set_bytes_per_block(archive_.get(), 0));
    check(archive_write_open_fd(archive_.get(), fd));
}

void Writer::check(la_ssize_t status) const {
    if (status >= 0 || status == ARCHIVE_WARN) return;
    const int number = archive_errno(archive_.get());
    if (number > 0) os::throw_system_error(number, "cannot write the archive");
    throw Error("cannot write the archive: {}", message_of(archive_.get()));
}

void Writer::begin(archive_entry* entry) {
    check(archive_write_header(archive_.get(), entry));
}

void Writer::write(std::string_view bytes) {
    check(archive_write_data(archive_.get(), bytes.data(), bytes.size()));
}

void Writer::finish() {
    check(archive_write_close(archive_.get()));
}

Entry make_entry(const std::string& name) {
    Entry entry(archive_entry_new(), archive_entry_free);
    archive_entry_copy_pathname(entry.get(), name.c_str());
    return entry;
}

}  // namespace ciorch::archive
