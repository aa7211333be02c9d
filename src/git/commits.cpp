#include "commits.hpp"

namespace ciorch::git {

Strings log_arguments(std::string_view more_format) {
    return {"log", "--no-show-signature", "--encoding=UTF-8",
            fmt::format("--format=%H%x00%P%x00%an%x00%ae%x00%cI%x00%B{}", more_format)};
}

Commit to_commit(std::span<const std::string> fields) {
    return {fields[0], split(fields[1], ' ')[0], fields[2], fields[3], fields[4], std::string(trim(fields[5]))};
}

Strings peel_to_commits(const Git& git, const Strings& ids) {
    if (ids.empty()) return {};
    Strings commits = nonblank_lines(
        git.run({"cat-file", "--buffer", "--batch-check=%(objectname)"}, join(ids, "^{commit}\n") + "^{commit}\n"));
    for (auto& answer : commits) {
        if (!is_commit_id(answer)) answer.clear();
    }
    return commits;
}

std::string write_commit(const Git& git, std::string_view tree, const Strings& parents, std::string_view message,
                         Timestamp time) {
    std::string commit = fmt::format("tree {}\n", tree);
    for (const auto& parent : parents) commit += fmt::format("parent {}\n", parent);
    commit += fmt::format("author {0}\ncommitter {0}\n\n{1}\n",
                          fmt::format("ciorch <ciorch@localhost> {} +0000", time / 1000), message);
    return std::string(trim(git.run({"hash-object", "-t", "commit", "-w", "--stdin"}, commit)));
}

Result<std::string> merge_trees(const Git& git, const std::string& base, const std::string& head) {
    const os::Captured merged = git.attempt({"merge-tree", "--write-tree", base, head});
    if (merged.status.ok()) return std::string(trim(merged.output));
    if (is_machine_fault(merged)) throw TemporaryError("git merge-tree failed: {}", failure_message(merged));
    if (merged.errors.contains("--write-tree") || merged.errors.starts_with("usage: "))
        return failed("merging needs git 2.38 or later");
    return failed("{}", merged.output.contains("CONFLICT") ? "they conflict" : failure_message(merged));
}

std::string write_merge(const Git& git, std::string_view tree, const std::string& base, const std::string& head,
                        Timestamp time) {
    return write_commit(git, tree, {base, head}, fmt::format("Merge {} into {}", head, base), time);
}

}  // namespace ciorch::git
