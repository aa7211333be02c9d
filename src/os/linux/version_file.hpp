#pragma once

// The file in which a TreeVersion is saved. All of it throws Error.

#include "ciorch/os/linux/tree_versions.hpp"

namespace ciorch::os {

class VersionReader {
public:
    /// A file that does not exist reads as an empty one.
    explicit VersionReader(Path file);

    /// Nothing at the end.
    const std::optional<FileVersion>& next() const { return next_; }
    void advance();
    /// Passes over all that comes before `path`, and returns null unless that is next.
    const FileVersion* seek(std::string_view path);
    TreeVersion read_rest();

private:
    std::string_view take(std::size_t size);

    Path file_;
    std::shared_ptr<const void> mapping_;
    std::string_view rest_;
    std::optional<FileVersion> next_;
};

/// It makes a new file, since the old one may be mapped or have a second name.
class VersionWriter {
public:
    explicit VersionWriter(Path file);

    /// In the order of their paths.
    void add(const FileVersion& version);
    void finish();

private:
    void flush();

    Path file_;
    Path draft_;
    Fd output_;
    std::string buffer_;
};

}  // namespace ciorch::os
