#pragma once

// The bare repositories that ciorch makes for itself. Their files are read and written directly where that saves a
// process. All of it throws Error.

#include <optional>
#include <string>

#include "ciorch/git/git.hpp"

namespace ciorch::git {

inline constexpr std::string_view branch_prefix = "refs/heads/";

struct Layout {
    /// A branch in full.
    std::string head = "refs/heads/main";
    bool uses_sha256 = false;
    /// Folders of objects.
    Strings borrowed;
};

/// Keeps the objects and refs that `folder` has.
void init_bare(const Path& folder, const Layout& layout);
/// Its commands have a time limit that is long enough to repack a large repository.
Git git_at(const Path& folder);
bool uses_sha256(const Path& folder);
/// The ref that HEAD points to; empty when `folder` is no repository.
std::string read_head_ref(const Path& folder);
/// Holds a text that changes when a folder of objects is made anew, and so may lack what it once had.
Path identity_file(const Path& objects);

/// Whether it is a full ref that git allows. Such a name is never an option, and has no revision syntax in it.
bool is_ref_name(std::string_view name);
/// In lower case, and of that format.
bool is_object_id(std::string_view text, bool is_sha256);
/// From each name in full to its object, as lines of `packed-refs` have them.
StringMap parse_refs(std::string_view text);
std::string format_refs(const StringMap& refs);
/// These two may be used while git changes the refs.
StringMap read_refs(const Path& folder);
std::optional<std::string> read_ref(const Path& folder, const std::string& name);
/// For a repository that has none yet.
void write_refs(const Path& folder, const StringMap& refs);

/// Whether there are more than `most` packs, or loose objects that slow a reader as much.
bool needs_repack(const Path& objects, std::size_t most);
/// Joins loose objects and the smaller packs. It drops nothing, whether or not a ref leads to it. The repository must
/// borrow nothing.
void join_packs(const Git& git);

}  // namespace ciorch::git
