#include "forecast.hpp"

#include <algorithm>

namespace ciorch::coordinator {
namespace {

/// Not zero, so that a longer chain of jobs goes first in a first run too.
constexpr Duration unknown_duration = std::chrono::seconds(1);

}  // namespace

Forecast::Forecast(const std::vector<store::Habit>& habits) {
    for (const store::Habit& habit : habits) {
        by_cell_[habit.cell] = habit;
        std::string job;
        for (const auto& part : split(habit.id, '/')) {
            job += (job.empty() ? "" : "/") + part;
            longest_[job] = std::max(longest_[job], Duration(habit.milliseconds));
        }
    }
}

Duration Forecast::of_cell(const std::string& cell, const std::string& job) const {
    const auto found = by_cell_.find(cell);
    return found == by_cell_.end() ? of_job(job) : Duration(found->second.milliseconds);
}

Duration Forecast::of_job(const std::string& job) const {
    const auto found = longest_.find(job);
    return found == longest_.end() ? unknown_duration : found->second;
}

Strings Forecast::environments_of(const std::string& cell) const {
    const auto found = by_cell_.find(cell);
    return found == by_cell_.end() ? Strings() : found->second.environments;
}

Strings environments_left_by(const store::CellRecord& cell) {
    Strings names;
    for (const auto& [key, packages] : cell.environments) names.push_back(key);
    if (cell.platform == "container:build") {
        names.push_back("build:" + cell.cell);
    } else if (cell.platform.starts_with("container:")) {
        names.push_back(cell.platform);
    }
    return names;
}

store::Habit habit_of(const store::CellRecord& cell) {
    store::Habit habit{cell.id, cell.cell, cell.finished_at - cell.started_at, environments_left_by(cell)};
    if (!habit.environments.empty()) habit.agent = cell.agent;
    return habit;
}

}  // namespace ciorch::coordinator
