#include <algorithm>
#include <array>

#include "ciorch/archive/archive.hpp"
#include "ciorch/builtin/artifacts.hpp"
#include "ciorch/os/file_patterns.hpp"

#include "checkout_credentials.hpp"
#include "console.hpp"
#include "entries.hpp"
#include "name_pattern.hpp"
#include "toolkit_patterns.hpp"

namespace ciorch::builtin {
namespace {

using protocol::Artifact;
using protocol::IfNameTaken;
using Members = std::vector<archive::Member>;

/// As the original reads a number, whatever follows its digits is left out.
std::uint64_t leading_number(const Invocation& call, std::string_view name, std::uint64_t if_empty) {
    const std::string value = call.input(name);
    const auto number = value.empty() ? if_empty : parse_count(value.substr(0, value.find_first_not_of("0123456789")));
    if (!number) throw Error("the input '{}' must be a whole number, not '{}'", name, value);
    return *number;
}

bool includes_hidden_files(const Invocation& call) {
    const bool always_does = call.is_before({3, 2}) || (!call.is_at_most(3) && call.is_before({4, 4}));
    return always_does || call.flag("include-hidden-files");
}

/// `compression-level` is on zlib's scale.
int zstd_level(const Invocation& call) {
    constexpr std::array levels{1, 1, 1, 2, 2, 3, 3, 6, 9, 12};
    const std::uint64_t level = leading_number(call, "compression-level", 6);
    if (level >= levels.size()) throw Error("the input 'compression-level' must be from 0 to 9, not {}", level);
    return levels.at(level);
}

/// Named from the deepest folder that holds the start of every pattern.
Members find_members(const os::FilePatterns& patterns, bool includes_hidden) {
    Members members;
    for (auto& [path, is_folder] : patterns.find({.includes_hidden = includes_hidden})) {
        if (!is_folder) members.push_back({std::move(path)});
    }
    if (members.empty()) return members;
    Path root = patterns.roots().front();
    if (root == members.front().source) root = root.parent_path();
    for (const Path& other : patterns.roots()) {
        while (!os::is_within(other, root)) root = root.parent_path();
    }
    for (auto& member : members) member.name = member.source.lexically_relative(root);
    return members;
}

void publish(const Invocation& call, Artifact artifact, int file, IfNameTaken policy) {
    constexpr std::uint64_t longest_days = 36'500;
    if (const auto days = std::min(leading_number(call, "retention-days", 0), longest_days); days > 0) {
        artifact.expires_at = timestamp_now() + Duration(std::chrono::days(days)).count();
    }
    artifact = call.storage.save_artifact(std::move(artifact), file, policy);
    info(fmt::format("Uploaded the artifact {} ({})", artifact.name, format_size(artifact.size)));
    set_output("artifact-id", std::to_string(artifact.id));
    set_output("artifact-digest", artifact.digest);
    set_output("artifact-url",
               fmt::format("{}/{}/actions/runs/{}/artifacts/{}", call.github["server_url"].string(),
                           call.github["repository"].string(), call.github["run_id"].string(), artifact.id));
}

void upload(const Invocation& call, const Members& members, IfNameTaken policy) {
    protocol::check_artifact_name(call.input("name"));
    for (const archive::Member& member : members) {
        if (member.name.find_first_of("\":<>|*?\r\n") == std::string::npos) continue;
        throw Error(
            R"(as on GitHub, a path in an artifact cannot hold a line end or any of " : < > | * ?, and '{}' does)",
            printable(member.name));
    }
    const os::Fd file = call.storage.new_file();
    archive::pack(members, archive::Fidelity::content, zstd_level(call), file.get(), without_checkout_token);
    publish(call, {.name = call.input("name")}, file.get(), policy);
}

void upload_as_it_is(const Invocation& call, const Members& members, IfNameTaken policy) {
    if (members.size() > 1) throw Error("with 'archive: false' the path must match one file, not {}", members.size());
    const Path& source = members.front().source;
    const os::Fd file = call.storage.new_file();
    if (const auto content = without_checkout_token(source)) {
        os::write_all(file.get(), *content, "the artifact");
    } else {
        os::copy_content(value_or_throw(os::open_to_read(source)).get(), file.get(), "the artifact");
    }
    publish(call, {.name = source.filename(), .format = protocol::ArtifactFormat::single_file}, file.get(), policy);
}

}  // namespace

void upload_artifact(const Invocation& call) {
    const std::string path = call.required("path");
    const std::string reaction = call.choice("if-no-files-found", {"warn", "error", "ignore"});
    check_file_patterns({path});
    const os::FilePatterns patterns({path}, call.workspace, call.home());
    const Members members = find_members(patterns, includes_hidden_files(call));
    if (members.empty()) {
        const bool only_hidden = !find_members(patterns, true).empty();
        const std::string message =
            fmt::format("No artifact is uploaded: no file matches {}{}", join(nonblank_lines(path), ", "),
                        only_hidden ? " but hidden ones, which need 'include-hidden-files: true'" : "");
        if (reaction == "error") throw Error("{}", message);
        (reaction == "warn" ? warn : info)(message);
        return;
    }
    IfNameTaken policy = call.flag("overwrite") ? IfNameTaken::replace : IfNameTaken::fail;
    if (call.is_at_most(3)) policy = IfNameTaken::add;
    (call.flag("archive") ? upload : upload_as_it_is)(call, members, policy);
}

void merge_artifacts(const Invocation& call) {
    NamePattern pattern(call.required("pattern"));
    std::vector<Artifact> artifacts = call.storage.artifacts({}, {});
    std::erase_if(artifacts, [&](const Artifact& artifact) { return !pattern.matches(artifact.name); });
    if (artifacts.empty()) throw Error("no artifact matches '{}'", call.input("pattern"));
    const os::TemporaryFolder merged(call.temp, "merge-");
    for (const Artifact& artifact : artifacts) {
        const os::Fd file = call.storage.open_artifact({}, artifact.id);
        if (!is_intact(artifact, file.get())) throw Error("the artifact '{}' is damaged", artifact.name);
        extract(artifact, file.get(),
                call.flag("separate-directories") ? merged.path() / artifact.name : merged.path());
    }
    const Members members =
        find_members(os::FilePatterns({"."}, merged.path(), call.home()), includes_hidden_files(call));
    if (members.empty()) throw Error("the artifacts hold only hidden files, which need 'include-hidden-files: true'");
    upload(call, members, IfNameTaken::fail);
    if (!call.flag("delete-merged")) return;
    for (const Artifact& artifact : artifacts) call.storage.delete_artifact(artifact.id);
}

}  // namespace ciorch::builtin
