#include "ciorch/git/checkout.hpp"

namespace ciorch::git {

void move_head(const Git& git, const Snapshot& snapshot, const std::string& earlier, const std::string& commit) {
    const Path repository = git.folder() / ".git";
    if (earlier == commit || !os::is_folder(repository)) return;
    const Strings head = nonblank_lines(git.run({"rev-parse", "HEAD", "--symbolic-full-name", "HEAD"}));
    if (head.at(0) != earlier) return;
    if (os::read_file(repository / "shallow").value_or("").contains(head.at(0)))
        os::append_to_file(repository / "shallow", commit + "\n");
    const Git writer = git.with_config("core.fsync", "none").with_config("core.hooksPath", "/dev/null");
    // The list of folders is quoted, since a path may hold its separator.
    Strings folders = snapshot.object_folders;
    folders.push_back(snapshot.folder + "/objects");
    for (std::string& each : folders) each = '"' + replace_all(replace_all(each, "\\", "\\\\"), "\"", "\\\"") + '"';
    writer.with_variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", join(folders, path_separator))
        .run({"pack-objects", "--quiet", "--revs", "--window=0", ".git/objects/pack/pack"},
             fmt::format("{0}\n^{1}\n^{1}^{{tree}}\n", commit, head.at(0)));
    writer.run({"reset", "--quiet", commit, "--"});
    constexpr std::string_view branches = "refs/heads/";
    if (head.at(1).starts_with(branches))
        writer.run({"update-ref", "refs/remotes/origin/" + head.at(1).substr(branches.size()), commit});
}

}  // namespace ciorch::git
