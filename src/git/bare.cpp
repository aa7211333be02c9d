#include "bare.hpp"

#include <algorithm>
#include <array>

#include "ciorch/os/platform.hpp"

namespace ciorch::git {
namespace {

/// write_file() makes a new file readable by all. An existing file is replaced in one step, since it may be in use.
void put_file(const Path& file, std::string_view text) {
    if (!os::exists(file)) {
        os::write_file(file, text);
    } else if (os::read_file(file) != text) {
        os::replace_file(file, text);
    }
}

std::optional<std::string> read_loose_ref(const Path& file) {
    const std::string text = os::read_file(file).value_or("");
    return is_commit_id(trim(text)) ? std::optional(std::string(trim(text))) : std::nullopt;
}

void add_loose_refs(const Path& folder, const std::string& prefix, StringMap& refs) {
    for (const auto& entry : os::list_names(folder / prefix)) {
        const std::string name = fmt::format("{}/{}", prefix, entry);
        if (auto id = read_loose_ref(folder / name); !id) {
            add_loose_refs(folder, name, refs);
        } else if (is_ref_name(name)) {
            refs[name] = std::move(*id);
        }
    }
}

}  // namespace

void init_bare(const Path& folder, const Layout& layout) {
    for (const char* name : {"objects", "objects/info", "objects/pack", "refs"}) os::make_folders(folder / name);
    if (!layout.borrowed.empty())
        os::write_file(folder / "objects/info/alternates", join(layout.borrowed, "\n") + "\n");
    // A job's own git may be too old to know the extension.
    const char* format = layout.uses_sha256 ? "1\n[extensions]\nobjectformat = sha256" : "0";
    put_file(folder / "config", fmt::format("[core]\nbare = true\nhooksPath = /dev/null\nlogAllRefUpdates = false\n"
                                            "repositoryformatversion = {}\n[gc]\nauto = 0\n"
                                            "[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n",
                                            format));
    put_file(folder / "HEAD", "ref: " + layout.head + "\n");
}

Git git_at(const Path& folder) {
    return Git(folder, os::environment_variables())
        .with_variable("GIT_DIR", ".")
        .with_time_limit(std::chrono::minutes(30));
}

bool uses_sha256(const Path& folder) {
    return os::read_file(folder / "config").value_or("").contains("objectformat = sha256");
}

std::string read_head_ref(const Path& folder) {
    const std::string text = os::read_file(folder / "HEAD").value_or("");
    return text.starts_with("ref: ") ? std::string(trim(text.substr(5))) : "";
}

Path identity_file(const Path& objects) {
    return objects / "info/ciorch-identity";
}

bool is_ref_name(std::string_view name) {
    const auto is_forbidden = [](char c) {
        return static_cast<unsigned char>(c) <= ' ' || std::string_view("\x7f~^:?*[\\").contains(c);
    };
    const auto is_in_name = [&](std::string_view piece) { return name.contains(piece); };
    return name.starts_with("refs/") && std::ranges::none_of(name, is_forbidden) &&
           std::ranges::none_of(std::array{"..", "//", "/.", ".lock/", "@{"}, is_in_name) && !name.ends_with('/') &&
           !name.ends_with('.') && !name.ends_with(".lock");
}

bool is_object_id(std::string_view text, bool is_sha256) {
    return text.size() == (is_sha256 ? 64 : 40) && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

StringMap parse_refs(std::string_view text) {
    StringMap refs;
    while (!text.empty()) {
        const std::string_view line = take_line(text);
        if (const auto space = line.find(' '); space != std::string_view::npos && !line.starts_with('#'))
            refs.emplace_hint(refs.end(), line.substr(space + 1), line.substr(0, space));
    }
    return refs;
}

std::string format_refs(const StringMap& refs) {
    std::string text;
    for (const auto& [name, id] : refs) text.append(id).append(1, ' ').append(name).append(1, '\n');
    return text;
}

StringMap read_refs(const Path& folder) {
    // Loose ones first, since git removes them only once they are packed.
    StringMap refs;
    add_loose_refs(folder, "refs", refs);
    refs.merge(parse_refs(os::read_file(folder / "packed-refs").value_or("")));
    return refs;
}

std::optional<std::string> read_ref(const Path& folder, const std::string& name) {
    if (!is_ref_name(name)) return std::nullopt;
    if (auto id = read_loose_ref(folder / name)) return id;
    const std::string packed = os::read_file(folder / "packed-refs").value_or("");
    const auto end = packed.find(" " + name + "\n");
    if (end == std::string::npos) return std::nullopt;
    const auto begin = packed.rfind('\n', end) + 1;
    return packed.substr(begin, end - begin);
}

void write_refs(const Path& folder, const StringMap& refs) {
    os::write_file(folder / "packed-refs", format_refs(refs));
}

bool needs_repack(const Path& objects, std::size_t most) {
    const auto packs = static_cast<std::size_t>(std::ranges::count_if(
        os::list_names(objects / "pack"), [](const auto& name) { return name.ends_with(".idx"); }));
    // Loose objects are estimated from one of their 256 folders, and 32 of them count as one pack.
    return packs > most || os::list_names(objects / "00").size() * 256 / 32 > most;
}

void join_packs(const Git& git) {
    git.run({"repack", "-d", "-n", "-q", "--geometric=2", "--no-write-bitmap-index"});
}

}  // namespace ciorch::git
