#include "criteria.hpp"

#include "ciorch/base/glob.hpp"

namespace ciorch::coordinator {
namespace {

Judgement judgement_of(const Trial& trial, Rating rating, std::string_view text) {
    return {rating, trial.run == 0 ? "nothing has run: " + trial.problem : fmt::format("run {}: {}", trial.run, text)};
}

/// For what one run decides.
class OutcomeCriterion : public Criterion {
public:
    using Judge = std::function<Judgement(const Trial&)>;

    OutcomeCriterion(Trials& trials, Judge judge) : trials_(trials), judge_(std::move(judge)) {}

    void check_ends(const std::string& good, const std::string& bad) override {
        if (const Judgement found = judge(bad); found.rating != Rating::bad)
            throw Error("the failure does not come back on {} ({}), so it may be flaky, or need a secret", bad,
                        found.evidence);
        if (const Judgement found = judge(good); found.rating != Rating::good)
            throw Error(
                "{} does not pass when it is run today ({}). Name an earlier good commit, pass the secrets that the "
                "cell needs, or see what else has changed with 'ciorch why'",
                good, found.evidence);
    }

    Judgement judge(const std::string& commit) override { return judge_(trials_.run_on(commit)); }

private:
    Trials& trials_;
    Judge judge_;
};

/// Its name, how many steps before it have that name too, and whether it has failed by itself. Unlike its number, this
/// outlasts a step that is added.
std::string failed_step_of(const store::CellRecord& cell, const std::string& commit) {
    std::map<std::string, int> counts;
    for (const protocol::StepReport& step : cell.steps) {
        const std::string name = step.id.empty() ? replace_all(step.name, commit, "") : step.id;
        const int earlier = counts[name]++;
        if (step.conclusion == Conclusion::failure || step.conclusion == Conclusion::cancelled)
            return fmt::format("{} {} {}", name, earlier, step.conclusion == Conclusion::failure);
    }
    return {};
}

Judgement judge_cell(const Trial& trial, const std::string& step) {
    if (!trial.cell) return judgement_of(trial, Rating::skip, "it has no such cell");
    const store::CellRecord& cell = *trial.cell;
    if (cell.conclusion == Conclusion::success) return judgement_of(trial, Rating::good, "passed");
    const bool is_interrupted = cell.conclusion != Conclusion::failure && !cell.reason.starts_with("timed out");
    const bool is_same = cell.started_at != 0 && !is_interrupted && failed_step_of(cell, trial.commit) == step;
    return judgement_of(trial, is_same ? Rating::bad : Rating::skip,
                        cell.reason.empty() ? name_of(cell.conclusion.value_or(Conclusion::cancelled)) : cell.reason);
}

/// The letters that the cell has for the tests of that name, which may be a glob.
std::string letters_of(const report::Results& results, const std::string& cell, const std::string& name) {
    std::string letters;
    for (const report::TestGrid& grid : results.tests) {
        const auto place = static_cast<std::size_t>(std::ranges::find(grid.cells, cell) - grid.cells.begin());
        for (const report::TestRow& test : grid.tests) {
            if (place < test.outcomes.size() && (test.name == name || matches_wildcard(name, test.name)))
                letters += test.outcomes[place];
        }
    }
    return letters;
}

Judgement judge_test(const Trial& trial, Trials& trials, const std::string& name) {
    const std::string letters =
        trial.cell ? letters_of(trials.results(trial.run, {.all_tests = true}), trial.cell->cell, name) : "";
    if (letters.find_first_of("FNK") != std::string::npos)
        return judgement_of(trial, Rating::bad, "the test has failed");
    if (letters.contains('P')) return judgement_of(trial, Rating::good, "the test has passed");
    return judgement_of(trial, Rating::skip, letters.contains('R') ? "the test was flaky" : "the test has not run");
}

/// One value of a cell's tables.
struct Series {
    std::string table;
    Strings keys;
    workflow::Metric metric;
};

using MeasurementVisitor = std::function<void(const Series&, const report::Measurement&)>;

void for_each_measurement(const report::Results& results, const std::string& cell, const std::string& name,
                          const MeasurementVisitor& visit) {
    for (const report::MergedTable& table : results.tables) {
        for (const report::MergedRow& row : table.rows) {
            for (std::size_t i = 0; row.cell == cell && i < row.metrics.size(); ++i) {
                if (row.metrics[i].value && equals_ignoring_case(table.metrics.at(i).name, name))
                    visit({table.name, row.keys, table.metrics[i]}, row.metrics[i]);
            }
        }
    }
}

/// Of several rows, the one that has got worse the most.
Series choose_series(const report::Results& results, const std::string& cell, const std::string& name) {
    std::vector<std::pair<double, Series>> found;
    for_each_measurement(results, cell, name, [&](const Series& series, const report::Measurement& each) {
        const double percent = each.percent.value_or(0);
        found.emplace_back(series.metric.better == workflow::Better::higher ? -percent : percent, series);
    });
    if (found.empty()) throw Error("{} has no metric '{}' in run {}", cell, printable(name), results.run);
    const auto worst = std::ranges::max(found, {}, [](const auto& each) { return each.first; });
    if (found.size() > 1 && worst.first <= 0)
        throw Error("{} rows have the metric '{}', and none is worse than in its baseline", found.size(), name);
    return worst.second;
}

/// A commit is bad when its values are nearer to those of the bad end.
class MetricCriterion : public Criterion {
public:
    MetricCriterion(Trials& trials, Series series) : trials_(trials), series_(std::move(series)) {}

    void check_ends(const std::string& good, const std::string& bad) override {
        const std::vector<double> goods = samples_of(good);
        const std::vector<double> bads = samples_of(bad);
        if (!is_worse(series_.metric.better == workflow::Better::higher ? bads.back() : bads.front(),
                      series_.metric.better == workflow::Better::higher ? goods.front() : goods.back()))
            throw Error(
                "'{}' is from {:g} to {:g} on the good commit, and from {:g} to {:g} on the bad one, which is not "
                "clearly worse",
                series_.metric.name, goods.front(), goods.back(), bads.front(), bads.back());
        threshold_ = (goods[goods.size() / 2] + bads[bads.size() / 2]) / 2;
    }

    /// Measures until one side leads by two.
    Judgement judge(const std::string& commit) override {
        constexpr std::size_t most_samples = 7;
        Strings values;
        int lead = 0;
        while (std::abs(lead) < 2 && values.size() < most_samples) {
            const Trial trial = trials_.run_on(commit);
            const auto value = value_in(trial);
            if (!value) return judgement_of(trial, Rating::skip, "the metric was not measured");
            lead += is_worse(*value, threshold_) ? 1 : -1;
            values.push_back(fmt::format("{:g}", *value));
        }
        const Rating rating = lead > 0 ? Rating::bad : Rating::good;
        return {std::abs(lead) < 2 ? Rating::skip : rating,
                fmt::format("{}, against a threshold of {:g}", join(values, ", "), threshold_)};
    }

private:
    bool is_worse(double value, double other) const {
        return series_.metric.better == workflow::Better::higher ? value < other : value > other;
    }

    std::optional<double> value_in(const Trial& trial) {
        std::optional<double> value;
        if (!trial.cell) return value;
        for_each_measurement(trials_.results(trial.run, {}), trial.cell->cell, series_.metric.name,
                             [&](const Series& series, const report::Measurement& each) {
                                 if (series.table != series_.table || series.keys != series_.keys) return;
                                 if (!unit_) unit_ = each.value->unit;
                                 if (unit_ == each.value->unit) value = each.value->number;
                             });
        return value;
    }

    /// Sorted.
    std::vector<double> samples_of(const std::string& commit) {
        std::vector<double> samples(3);
        for (double& sample : samples) {
            const auto value = value_in(trials_.run_on(commit));
            if (!value)
                throw Error("'{}' cannot be measured on {}, or has another unit there", series_.metric.name, commit);
            sample = *value;
        }
        std::ranges::sort(samples);
        return samples;
    }

    Trials& trials_;
    Series series_;
    std::optional<std::string> unit_;
    double threshold_ = 0;
};

}  // namespace

std::unique_ptr<Criterion> make_criterion(const Bisection& bisection, Trials& trials, const store::RunRecord& run,
                                          const store::CellRecord& cell) {
    if (!bisection.metric.empty())
        return std::make_unique<MetricCriterion>(
            trials, choose_series(trials.results(run.id, {}), cell.cell, bisection.metric));
    if (!bisection.test.empty()) {
        if (judge_test({run.id, cell}, trials, bisection.test).rating != Rating::bad)
            throw Error("no test '{}' has failed in {} of run {}; 'ciorch show' names those that have",
                        printable(bisection.test), cell.cell, run.id);
        return std::make_unique<OutcomeCriterion>(
            trials, [&](const Trial& trial) { return judge_test(trial, trials, bisection.test); });
    }
    if (cell.started_at == 0 || cell.conclusion.value_or(Conclusion::success) == Conclusion::success)
        throw Error("{} has not run and failed in run {}", cell.cell, run.id);
    return std::make_unique<OutcomeCriterion>(
        trials, [step = failed_step_of(cell, run.sha)](const Trial& trial) { return judge_cell(trial, step); });
}

}  // namespace ciorch::coordinator
