#include "library.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "ciorch/os/fd.hpp"
#include "ciorch/os/file_parts.hpp"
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

#ifdef _WIN32
Utf8Locale::Utf8Locale() = default;
Utf8Locale::~Utf8Locale() = default;
#else
Utf8Locale::Utf8Locale()
    : utf8_(newlocale(LC_CTYPE_MASK, is_linux ? "C.UTF-8" : "UTF-8", nullptr)), previous_(uselocale(utf8_)) {}

Utf8Locale::~Utf8Locale() {
    uselocale(previous_);
    if (utf8_ != nullptr) freelocale(utf8_);
}
#endif

Reader::Reader(int fd)
    : source_(std::make_unique<Source>(fd)),
      archive_(archive_read_new(), archive_read_free),
      is_zip_(os::read_at(fd, 0, 2) == "PK") {
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_filter_gzip(archive_.get());
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_zip(archive_.get());
    const auto read = [](::archive* handle, void* data, const void** piece) -> la_ssize_t {
        Source& source = *static_cast<Source*>(data);
        try {
            source.piece = os::read_at(source.fd, source.position, block_size);
        } catch (const std::exception& error) {
            archive_set_error(handle, EIO, "%s", error.what());
            return ARCHIVE_FATAL;
        }
        source.position += source.piece.size();
        *piece = source.piece.data();
        return std::ssize(source.piece);
    };
    const auto seek = [](::archive* /*handle*/, void* data, la_int64_t offset, int whence) -> la_int64_t {
        Source& source = *static_cast<Source*>(data);
        if (whence != SEEK_SET)
            offset += static_cast<la_int64_t>(whence == SEEK_END ? os::size_of(source.fd) : source.position);
        if (offset < 0) return ARCHIVE_FATAL;
        source.position = static_cast<std::uint64_t>(offset);
        return offset;
    };
    archive_read_set_seek_callback(archive_.get(), seek);
    if (archive_read_open(archive_.get(), source_.get(), nullptr, read, nullptr) != ARCHIVE_OK) fail();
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
    if (const char* name =
            is_windows && is_zip_ && status >= ARCHIVE_WARN ? archive_entry_pathname_utf8(entry) : nullptr)
        archive_entry_copy_pathname(entry, std::string(name).c_str());  // there libarchive has no UTF-8 locale
    if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || archive_entry_pathname(entry) == nullptr) fail();
    return entry;
}

void Reader::read(const std::function<void(std::string_view)>& consume) {
    static const std::array<char, 4096> zeros{};
    la_int64_t position = 0;
    for (int status = ARCHIVE_OK; status == ARCHIVE_OK;) {
        const void* data = nullptr;
        std::size_t size = 0;
        la_int64_t offset = 0;
        status = archive_read_data_block(archive_.get(), &data, &size, &offset);
        if (status != ARCHIVE_OK && status != ARCHIVE_EOF) fail();
        // A sparse file has holes before its blocks, and before its end.
        for (la_int64_t hole = offset - position; hole > 0; hole -= std::ssize(zeros))
            consume({zeros.data(), std::min<std::size_t>(hole, zeros.size())});
        if (status == ARCHIVE_OK && size > 0) consume({static_cast<const char*>(data), size});
        position = std::max(position, offset) + static_cast<la_int64_t>(size);
    }
}

std::string Reader::read_piece() {
    std::string piece(block_size, '\0');
    const la_ssize_t size = archive_read_data(archive_.get(), piece.data(), piece.size());
    if (size < 0) fail();
    piece.resize(static_cast<std::size_t>(size));
    return piece;
}

Writer::Writer(int fd, int zstd_level) : archive_(archive_write_new(), archive_write_free) {
    ::archive* handle = archive_.get();
    check(archive_write_set_format_pax(handle));
    check(archive_write_add_filter_zstd(handle));
    check(archive_write_set_filter_option(handle, "zstd", "compression-level", std::to_string(zstd_level).c_str()));
    const unsigned threads = std::min(os::cpu_count(), most_threads);
    check(archive_write_set_filter_option(handle, "zstd", "threads", std::to_string(threads).c_str()));
    check(archive_write_set_bytes_per_block(handle, 0));
    // Names stay the bytes that they are, as they do in the C locale of other systems.
    if (is_windows) check(archive_write_set_format_option(handle, "pax", "hdrcharset", "BINARY"));
    sink_->fd = fd;
    const auto write = [](::archive* /*handle*/, void* target, const void* data, std::size_t size) -> la_ssize_t {
        Sink& sink = *static_cast<Sink*>(target);
        try {
            if (os::write_all(sink.fd, {static_cast<const char*>(data), size}, "the archive"))
                return static_cast<la_ssize_t>(size);
            throw Error("cannot write the archive: its reader is gone");
        } catch (const std::exception&) {
            sink.failure = std::current_exception();
            return ARCHIVE_FATAL;
        }
    };
    check(archive_write_open(handle, sink_.get(), nullptr, write, nullptr));
}

Writer::Writer(std::string& bytes) : archive_(archive_write_new(), archive_write_free) {
    ::archive* handle = archive_.get();
    check(archive_write_set_format_zip(handle));
    // Deflate at level 0 rather than "store": streaming readers need the format's own end marks.
    check(archive_write_set_format_option(handle, "zip", "compression-level", "0"));
    check(archive_write_zip_set_compression_deflate(handle));
    check(archive_write_set_bytes_per_block(handle, 0));
    const auto append = [](::archive* /*handle*/, void* target, const void* data, std::size_t size) {
        static_cast<std::string*>(target)->append(static_cast<const char*>(data), size);
        return static_cast<la_ssize_t>(size);
    };
    check(archive_write_open(handle, &bytes, nullptr, append, nullptr));
}

void Writer::check(la_ssize_t status) const {
    if (sink_->failure) std::rethrow_exception(sink_->failure);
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
