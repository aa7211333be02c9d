#pragma once

// libarchive behind two small classes.

#include <clocale>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <archive.h>
#include <archive_entry.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace ciorch::archive {

/// libarchive converts names by the thread's locale. In the C locale it passes those of tar through as bytes, which is
/// what a cache needs; those of zip are lost unless the locale is UTF-8.
class Utf8Locale {
public:
    Utf8Locale();
    Utf8Locale(const Utf8Locale&) = delete;
    Utf8Locale& operator=(const Utf8Locale&) = delete;
    ~Utf8Locale();

#ifndef _WIN32
private:
    locale_t utf8_;
    locale_t previous_;
#endif
};

class Reader {
public:
    explicit Reader(int fd);

    /// Null at the end.
    archive_entry* next();
    /// Hands over the entry's content piece by piece.
    void read(const std::function<void(std::string_view)>& consume);
    /// The next piece of the entry's content; empty at its end.
    std::string read_piece();

private:
    [[noreturn]] void fail() const;

    /// libarchive reads and writes through callbacks, since on Windows a descriptor is not its C library's.
    struct Source {
        int fd;
        std::string piece;
        std::uint64_t position = 0;
    };
    std::unique_ptr<Source> source_;
    std::unique_ptr<::archive, decltype(&archive_read_free)> archive_;
    bool is_zip_ = false;
};

class Writer {
public:
    /// Writes pax compressed with zstd.
    Writer(int fd, int zstd_level);
    /// Appends a zip without compression to `bytes`, which must outlive it.
    explicit Writer(std::string& bytes);

    void begin(archive_entry* entry);
    void write(std::string_view bytes);
    void finish();

private:
    void check(la_ssize_t status) const;

    struct Sink {
        int fd = -1;
        std::exception_ptr failure;
    };
    std::unique_ptr<Sink> sink_ = std::make_unique<Sink>();
    std::unique_ptr<::archive, decltype(&archive_write_free)> archive_;
};

using Entry = std::unique_ptr<archive_entry, decltype(&archive_entry_free)>;
Entry make_entry(const std::string& name);

}  // namespace ciorch::archive
