#include <algorithm>

#include "ciorch/store/shards.hpp"

#include "criteria.hpp"

namespace ciorch::coordinator {
namespace {

/// The arguments of `git rev-list` for the commits that may be the first bad one.
Strings open_range(const Bisection& bisection) {
    Strings range{bisection.bad.sha, "^" + bisection.good.sha};
    for (const BisectStep& step : bisection.steps) {
        if (step.rating == Rating::bad) range.front() = step.commit.sha;
        if (step.rating == Rating::good) range.push_back("^" + step.commit.sha);
    }
    return range;
}

Strings list_commits(const git::Git& git, const char* order, const Strings& range) {
    Strings arguments{"rev-list", order};
    append(arguments, range);
    arguments.emplace_back("--");
    return map_items(nonblank_lines(git.run(arguments)),
                     [](const auto& line) { return line.substr(0, line.find(' ')); });
}

/// `candidates` start with those that best halve the range. Commits that cannot be built come in rows, so each skip in
/// a row doubles the distance from the middle.
const std::string& choose_candidate(const Strings& candidates, const std::vector<BisectStep>& steps) {
    std::size_t place = 0;
    for (auto step = steps.rbegin(); step != steps.rend() && step->rating == Rating::skip; ++step)
        place = ((2 * place) + 1) % candidates.size();
    return candidates[place];
}

}  // namespace

Trial Trial::of(store::RunId run, std::vector<store::CellRecord> cells, const std::string& key, std::string commit) {
    cells = store::merge_shards(std::move(cells));
    const auto found = std::ranges::find(cells, key, &store::CellRecord::cell);
    return {run, found == cells.end() ? std::nullopt : std::optional(std::move(*found)), std::move(commit)};
}

std::optional<BisectCommit> BisectCommit::find(const git::Git& git, const std::string& name) {
    const auto sha = git.ask({"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"});
    if (!sha || !git::is_commit_id(*sha)) return std::nullopt;
    const Strings fields = split(git.run({"rev-list", "-1", "--format=%x00%s%x00%an%x00", *sha, "--"}), '\0');
    const auto shown = [](const std::string& text) { return abbreviate(printable(text), 200); };
    return BisectCommit{*sha, shown(fields.at(1)), shown(fields.at(2))};
}

std::string BisectCommit::text() const {
    return printable(fmt::format("{} {} ({})", sha.substr(0, 8), subject, author));
}

void Bisection::set_range(const git::Git& git, const BisectCommit& last_good, const BisectCommit& known_bad) {
    if (last_good.sha == known_bad.sha)
        throw Error(
            "the good and the bad commit are both {}, so no commit is at fault; 'ciorch why' shows what else "
            "has changed",
            known_bad.text());
    const auto base = git.ask({"merge-base", last_good.sha, known_bad.sha});
    if (!base) throw Error("{} and {} have no history in common", last_good.text(), known_bad.text());
    if (*base == known_bad.sha)
        throw Error("the good commit {} comes after the bad one, {}", last_good.text(), known_bad.text());
    good = BisectCommit::find(git, *base).value();
    bad = known_bad;
    remaining = list_commits(git, "--topo-order", open_range(*this)).size();
}

void Bisection::search(const git::Git& git, Trials& trials, const store::RunRecord& run, const store::CellRecord& cell,
                       const std::function<void(const BisectStep&)>& on_step) {
    const auto criterion = make_criterion(*this, trials, run, cell);
    criterion->check_ends(good.sha, bad.sha);
    while (true) {
        const Strings range = open_range(*this);
        Strings candidates = list_commits(git, "--bisect-all", range);
        remaining = candidates.size();
        std::erase(candidates, range.front());
        for (const BisectStep& step : steps) std::erase(candidates, step.commit.sha);
        if (candidates.empty()) break;
        const BisectCommit commit = BisectCommit::find(git, choose_candidate(candidates, steps)).value();
        const auto [rating, evidence] = criterion->judge(commit.sha);
        on_step(steps.emplace_back(commit, rating, abbreviate(printable(evidence), 300)));
    }
    suspects = map_items(list_commits(git, "--topo-order", open_range(*this)),
                         [&](const std::string& sha) { return BisectCommit::find(git, sha).value(); });
}

}  // namespace ciorch::coordinator
