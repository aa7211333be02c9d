#include "forecast.hpp"

#include <algorithm>

namespace ciorch::coordinator {
namespace {

/// Not zero, so that a longer chain of jobs goes first in a first run too.
constexpr Duration unknown_duration = std::chrono::seconds(1);

}  // namespace

Forecast::Forecast(const std::vector<store::CellHistory>& histories) {
    for (const store::CellHistory& history : histories) {
        by_cell_[history.cell] = history;
        std::string job;
        for (const auto& part : split(history.id, '/')) {
            job += (job.empty() ? "" : "/") + part;
            longest_[job] = std::max(longest_[job], Duration(history.milliseconds));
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

store::CellHistory history_of(const store::CellRecord& cell) {
    store::CellHistory history{cell.id, cell.cell, cell.finished_at - cell.started_at, environments_left_by(cell)};
    if (!history.environments.empty()) history.agent = cell.agent;
    return history;
}

}  // namespace ciorch::coordinator
