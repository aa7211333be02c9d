#pragma once

#include <memory>
#include <span>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// A file, folder, link or device as it was at one time. Its texts belong to a TreeVersion.
struct FileVersion {
    struct Status {
        std::uint64_t mode = 0;
        std::uint64_t user = 0;
        std::uint64_t group = 0;
        std::uint64_t device = 0;
        std::uint64_t size = 0;
        std::uint64_t names = 0;
        std::uint64_t inode = 0;
        /// In nanoseconds.
        std::int64_t modified = 0;
        std::int64_t changed = 0;
        /// On the disk.
        std::uint64_t space = 0;
    };
    /// Where the bytes of a regular file are stored.
    struct Content {
        std::uint64_t pack = 0;
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
        std::uint64_t is_encoded = 0;

        bool operator==(const Content&) const = default;
    };

    Status status;
    Content content;
    /// Absolute.
    std::string_view path;
    std::string_view link_target;
    /// Its extended attributes, among which an overlay keeps its own marks.
    std::string_view attributes;

    bool is_file() const;
    bool is_folder() const;
    /// Whether the two have the same content, owner, mode and time.
    bool is_like(const FileVersion& other) const;
};

/// A conda environment has tens of thousands of files, so their texts stay in the files that they were saved to.
struct TreeVersion {
    /// In the order of their paths, so a folder comes before what it holds.
    std::vector<FileVersion> files;
    /// What their texts point into.
    std::vector<std::shared_ptr<const void>> storage;

    /// Null when it has no such file.
    const FileVersion* find(std::string_view path) const;
    std::span<const FileVersion> below(const std::string& folder) const;
    /// The files of `other` take the place of those with the same paths.
    void merge(TreeVersion other);
};

/// As space_of_tree(), but quicker, for folders that are not in use and can be read whole. Throws Error.
std::uint64_t space_of_trees(const std::vector<Path>& roots);

/// Stores versions of some folders, and puts the folders back to one. Both take time for each file, and copy only those
/// that have changed. Nothing else may write to the folders meanwhile. All of it throws Error.
class TreeVersions {
public:
    /// For content that must not be stored as it is.
    struct Codec {
        /// Gives nothing for a file that needs no encoding.
        std::function<std::optional<std::string>(const std::string& path, int file)> encode;
        std::function<std::string(const std::string&)> decode;
    };

    /// `folder` is for what it stores.
    TreeVersions(Path folder, Codec codec) : folder_(std::move(folder)), codec_(std::move(codec)) {}

    /// Saves `roots` as they are under that name. Throws as soon as all that is stored passes `most_bytes`.
    TreeVersion scan(const std::string& name, const std::vector<Path>& roots, std::uint64_t most_bytes) const;
    /// Brings these paths of a saved version up to date, but not what lies below them.
    void rescan(const std::string& name, const Strings& paths) const;
    /// For a file that only caches what another file holds, gives that other file.
    using CacheSource = std::function<std::optional<std::string>(const std::string& path)>;
    /// `roots` are those that exist now. A cache stays as it is where its source need not be put back.
    void restore(const TreeVersion& version, const std::vector<Path>& roots, const CacheSource& source_of) const;

    void save(const std::string& name, const TreeVersion& version) const;
    TreeVersion load(const std::string& name) const;
    /// Removes all other versions, and the content that only they have.
    void keep_only(const Strings& names) const;

private:
    Path folder_;
    Codec codec_;
};

}  // namespace ciorch::os
