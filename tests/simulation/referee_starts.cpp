#include <algorithm>
#include <set>
#include <span>

#include "records.hpp"
#include "referee.hpp"

namespace ciorch::simulation {
namespace {

void check_needs(const RunHistory& run, const Level& level) {
    for (const Need& need : level.job->needs) {
        const std::string axis = need.is_matched ? level.combination.substr(0, level.combination.find(',')) : "";
        const auto needed = ended_cells(run, {level.workflow, &level.workflow->jobs[need.job], level.prefix}, axis);
        require(!needed.empty(), "{} starts with no counterpart", level.key());
        if (!level.job->condition.empty()) continue;
        for (const Level& each : needed) {
            const Conclusion conclusion = *run.cells.at(each.key()).conclusion;
            const bool is_inner_skip = conclusion == Conclusion::skipped && each.prefix != level.prefix;
            require(is_inner_skip || counts_as_success(*each.job, conclusion), "{} starts after {} ended as {}",
                    level.key(), each.key(), name_of(conclusion));
        }
    }
}

/// `levels` lead from this one to the cell. A cancelled call goes on for the jobs inside that outlive a cancel.
void check_wanted(const RunHistory& run, const Level& level, std::span<const Level> levels) {
    const bool outlives_cancel = std::ranges::any_of(
        levels, [](const Level& each) { return contains({"always()", "failure()"}, each.job->condition); });
    for (const store::Cancellation& each : run.cancellations)
        require(each.prefix != level.prefix || (outlives_cancel && !each.at_once), "{} starts after a cancel",
                level.key());
    if (!level.job->fails_fast || level.job->callee || level.job->continues_on_error) return;
    for (const std::string& combination : level.job->combinations) {
        const auto sibling = run.cells.find(level.prefix + level.job->id + combination);
        require(sibling == run.cells.end() || sibling->second.conclusion != Conclusion::failure,
                "{} starts in spite of fail-fast", level.key());
    }
}

void check_attempts(const Ledger& ledger, const Execution& start) {
    const StoredCell& cell = ledger.runs.at(start.run).cells.at(start.cell);
    const JobBlueprint& job = start.blueprint();
    require(!cell.conclusion, "{} starts after it has ended", start.cell);
    require(job.environment != guarded_environment || cell.is_approved, "{} starts without approval", start.cell);
    for (const Execution* earlier : ledger.executions_of(start.run, start.cell)) {
        require(job.environment.empty() || !earlier->has_begun || earlier->conclusion == Conclusion::failure,
                "{} has an environment, and runs again though it has not failed", start.cell);
    }
}

void check_machine(const Execution& start, const schedule::Machine& machine,
                   const std::vector<const Execution*>& beside) {
    require(contains(machine.labels, start.blueprint().label), "{} is sent to an agent without its label", start.cell);
    Resources sum = start.blueprint().resources;
    std::set<std::string> gpus(start.gpu_ids.begin(), start.gpu_ids.end());
    require(gpus.size() == sum.gpus, "{} gets {} GPUs", start.cell, gpus.size());
    std::size_t count = 1;
    for (const Execution* other : beside) {
        if (other->agent != start.agent) continue;
        const Resources& held = other->blueprint().resources;
        require(!sum.exclusive && !held.exclusive, "{} shares an exclusive machine with {}", start.cell, other->cell);
        for (const std::string& id : other->gpu_ids)
            require(gpus.insert(id).second, "{} gets the GPU {}, which {} has", start.cell, id, other->cell);
        sum.cpus += held.cpus;
        sum.memory += held.memory;
        ++count;
    }
    require(count <= machine.slots && sum.cpus <= machine.cpus && sum.memory <= machine.memory,
            "with {}, the agent {} has more than it offers", start.cell, start.agent);
}

/// From each group to the workflow or the cell that holds it for the execution.
std::multimap<std::string, std::string> groups_of(const Ledger& ledger, const Execution& execution) {
    std::multimap<std::string, std::string> groups;
    const auto add = [&](const Group& group, const std::string& holder) {
        if (!group.name.empty())
            groups.emplace(fmt::format("{} of {}", group.name, ledger.runs.at(execution.run).repository),
                           fmt::format("{}:{}", execution.run, holder));
    };
    for (const Level& level : execution.levels) {
        add(level.workflow->group, level.prefix);
        add(level.job->group, level.key());
    }
    return groups;
}

void check_groups(const Ledger& ledger, const Execution& start, const std::vector<const Execution*>& beside) {
    const auto own = groups_of(ledger, start);
    auto all = own;
    for (const Execution* other : beside) all.merge(groups_of(ledger, *other));
    for (const auto& [group, holder] : own) {
        for (auto [other, end] = all.equal_range(group); other != end; ++other)
            require(other->second == holder, "{} and {} both hold the group {}", holder, other->second, group);
    }
}

void check_parallel(const Execution& start, const Level& level, const std::vector<const Execution*>& beside) {
    std::set<std::string> running{level.combination};
    for (const Execution* other : beside) {
        if (other->run != start.run) continue;
        require(other->cell != start.cell, "{} runs twice at once", start.cell);
        for (const Level& each : other->levels) {
            if (each.job == level.job && each.prefix == level.prefix) running.insert(each.combination);
        }
    }
    require(level.job->max_parallel == 0 || running.size() <= level.job->max_parallel, "{} exceeds max-parallel",
            level.key());
}

}  // namespace

void judge_start(const Ledger& ledger, const Execution& start, const schedule::Machine& machine,
                 const std::vector<const Execution*>& beside) {
    const RunHistory& run = ledger.runs.at(start.run);
    require(run.cells.contains(start.cell), "{} is sent before it is stored", start.cell);
    for (const Level& level : start.levels) {
        check_needs(run, level);
        check_wanted(run, level, {&level, &start.levels.back() + 1});
        check_parallel(start, level, beside);
    }
    check_attempts(ledger, start);
    check_machine(start, machine, beside);
    check_groups(ledger, start, beside);
}

}  // namespace ciorch::simulation
