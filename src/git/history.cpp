#include "history.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "ciorch/base/units.hpp"

namespace ciorch::git {
namespace {

/// The marks that a walk passes from each commit to its parents.
constexpr unsigned from_first = 1;
constexpr unsigned from_others = 2;
/// On the ancestors of a commit that has both.
constexpr unsigned below_common = 4;

struct MarkedCommit {
    const std::string* id = nullptr;
    std::uint64_t time = 0;
    std::vector<MarkedCommit*> parents;
    unsigned marks = 0;
    unsigned unlisted_children = 0;
};

using MarkedCommits = std::unordered_map<std::string, MarkedCommit>;
/// Commits of one second stay in the order of their insertion.
using NewestFirst = std::multimap<std::uint64_t, MarkedCommit*, std::greater<>>;

/// Walks from `first` and from the `others`, newest first, until all history that is left has the mark `boundary`.
MarkedCommits mark_history(const CommitSource& source, const std::string& first, const Strings& others,
                           unsigned boundary) {
    MarkedCommits commits;
    const auto commit_of = [&](std::string_view id) {
        auto& [key, commit] = *commits.try_emplace(std::string(id)).first;
        commit.id = &key;
        return &commit;
    };
    NewestFirst queue;
    std::set<const MarkedCommit*> queued_within_boundary;
    const auto mark = [&](MarkedCommit* commit, unsigned marks) {
        if ((commit->marks & marks) == marks) return;
        if (commit->marks == 0) {
            const std::string text = source(*commit->id);
            const CommitText parts(text);
            commit->time = parts.time;
            for (const std::string_view parent : parts.parents) commit->parents.push_back(commit_of(parent));
        }
        commit->marks |= marks;
        queue.emplace(commit->time, commit);
        queued_within_boundary.erase(commit);
        if ((commit->marks & boundary) == 0) queued_within_boundary.insert(commit);
    };
    mark(commit_of(first), from_first);
    for (const auto& id : others) mark(commit_of(id), from_others);

    // A commit may lead to one that was visited before it, unless it is older. Since clocks can be wrong, the walk goes
    // a few commits further than that, as git's does.
    constexpr int further = 5;
    std::uint64_t oldest_within_boundary = UINT64_MAX;
    for (int left = further; left > 0 && !queue.empty();) {
        const MarkedCommit* next = queue.extract(queue.begin()).mapped();
        if (queued_within_boundary.erase(next) > 0)
            oldest_within_boundary = std::min(oldest_within_boundary, next->time);
        const unsigned marks = next->marks == (from_first | from_others) ? next->marks | below_common : next->marks;
        for (MarkedCommit* parent : next->parents) mark(parent, marks);
        left = !queued_within_boundary.empty() || next->time >= oldest_within_boundary ? further : left - 1;
    }
    return commits;
}

}  // namespace

CommitText::CommitText(std::string_view text) {
    const auto value_in = [](std::string_view line) { return line.substr(line.find(' ') + 1); };
    take_line(text);  // its tree
    while (text.starts_with("parent ")) parents.push_back(value_in(take_line(text)));
    for (auto line = take_line(text); !line.empty(); line = take_line(text)) {
        if (author.empty() && line.starts_with("author ")) author = value_in(line);
        if (committer.empty() && line.starts_with("committer ")) committer = value_in(line);
        has_encoding = has_encoding || line.starts_with("encoding ");
    }
    message = text.substr(0, text.find('\0'));
    const std::string_view date = trim(committer.substr(committer.rfind('>') + 1));
    time = parse_count(date.substr(0, date.find(' '))).value_or(0);
    if (date.contains(' ')) zone = value_in(date);
}

Strings list_history(const CommitSource& source, const std::string& last, const Strings& hidden, std::size_t most) {
    MarkedCommits commits = mark_history(source, last, hidden, from_others);
    for (const auto& [id, commit] : commits) {
        for (MarkedCommit* parent : commit.parents) parent->unlisted_children += commit.marks == from_first ? 1 : 0;
    }
    Strings ids;
    for (NewestFirst ready{{0, &commits.at(last)}}; !ready.empty() && ids.size() < most;) {
        const MarkedCommit* next = ready.extract(ready.begin()).mapped();
        if (next->marks != from_first) continue;
        ids.push_back(*next->id);
        for (MarkedCommit* parent : next->parents) {
            if (--parent->unlisted_children == 0) ready.emplace(parent->time, parent);
        }
    }
    return ids;
}

std::optional<std::string> find_merge_base(const CommitSource& source, const std::string& a, const std::string& b) {
    std::set<std::pair<std::uint64_t, std::string>, std::greater<>> common;
    for (const auto& [id, commit] : mark_history(source, a, {b}, below_common)) {
        if (commit.marks == (from_first | from_others)) common.emplace(commit.time, id);
    }
    // After a wrong clock, the newest of them may be an ancestor of another.
    while (!common.empty()) {
        const std::string newest = common.extract(common.begin()).value().second;
        Strings older;
        for (const auto& [time, id] : common) older.push_back(id);
        if (older.empty() || mark_history(source, newest, older, below_common).at(newest).marks == from_first)
            return newest;
    }
    return std::nullopt;
}

}  // namespace ciorch::git
