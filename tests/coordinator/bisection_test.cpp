#include <random>

#include "ciorch/coordinator/bisect.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;
using coordinator::BisectCommit;

namespace {

/// A cell that has ended so in the step with that name.
store::CellRecord cell_that(Conclusion conclusion, const std::string& step) {
    store::CellRecord cell;
    cell.started_at = 1;
    cell.conclusion = conclusion;
    cell.steps.push_back({.name = step, .conclusion = conclusion});
    return cell;
}

class KnownTrials : public coordinator::Trials {
public:
    explicit KnownTrials(std::map<std::string, store::CellRecord> cells) : cells_(std::move(cells)) {}

    coordinator::Trial run_on(const std::string& commit) override { return {1, cells_.at(commit), commit}; }
    report::Results results(store::RunId /*run*/, const coordinator::ResultsOptions& /*options*/) override {
        return {};
    }

private:
    std::map<std::string, store::CellRecord> cells_;
};

}  // namespace

TEST_CASE("a bisection suspects the culprit, and only the commits beside it that were interrupted or not built") {
    const Project project;
    project.commit();
    project.shell("for i in $(seq 11); do git commit -q --allow-empty -m $i; done");
    const git::Git git(project.root(), os::environment_variables());
    const Strings commits = nonblank_lines(git.run({"rev-list", "--reverse", "HEAD"}));
    const store::CellRecord failed = cell_that(Conclusion::failure, "Test");
    for (unsigned seed = 0; seed < 15; ++seed) {
        std::mt19937 random(seed);
        const std::size_t culprit = 1 + (random() % (commits.size() - 1));
        std::map<std::string, store::CellRecord> cells;
        Strings expected;
        bool has_bad = false;
        for (std::size_t i = 0; i < commits.size(); ++i) {
            const bool is_judged = i == 0 || i + 1 == commits.size() || random() % 3 > 0;
            if (is_judged) {
                cells[commits[i]] = i < culprit ? cell_that(Conclusion::success, "Test") : failed;
            } else {
                cells[commits[i]] = random() % 2 == 0 ? cell_that(Conclusion::cancelled, "Test")
                                                      : cell_that(Conclusion::failure, "Build");
            }
            if (!has_bad) expected.insert(expected.begin(), commits[i]);
            if (is_judged && i < culprit) expected.clear();
            has_bad = has_bad || (is_judged && i >= culprit);
        }
        KnownTrials trials(cells);
        coordinator::Bisection bisection;
        bisection.set_range(git, BisectCommit::find(git, commits.front()).value(),
                            BisectCommit::find(git, commits.back()).value());
        bisection.search(git, trials, {.sha = commits.back()}, failed, [](const auto&) {});
        INFO(seed);
        CHECK(map_items(bisection.suspects, &BisectCommit::sha) == expected);
    }
}
