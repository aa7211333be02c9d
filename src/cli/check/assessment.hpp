#pragma once

// What `ciorch check` finds out.

#include <boost/describe/enum.hpp>

#include "ciorch/base/json.hpp"
#include "ciorch/plan/preview.hpp"

#include "cell_needs.hpp"

namespace ciorch::cli {

struct Obstacle {
    /// workflow, platform, needs, container, secret, action, tool or host
    std::string kind;
    /// Such as the label or the program.
    std::string subject;
    std::string message;
    /// False when the cell may pass all the same.
    bool is_certain = false;

    auto operator<=>(const Obstacle&) const = default;
};
BOOST_DESCRIBE_STRUCT(Obstacle, (), (kind, subject, message, is_certain))

enum class Outlook : std::uint8_t { will_run, may_fail, will_not_run, left_out, skipped };
BOOST_DESCRIBE_ENUM(Outlook, will_run, may_fail, will_not_run, left_out, skipped)

struct CheckedCell {
    plan::Cell cell;
    CellNeeds needs;
    /// Its cells or labels are known only in a run.
    bool is_deferred = false;
    /// The keys of those that it waits for.
    std::vector<plan::KeyList> awaited;
    Outlook outlook = Outlook::will_run;
    std::vector<Obstacle> obstacles;
};

struct CheckedJob {
    std::string id;
    /// Whether it runs even when what it needs has failed, or may.
    bool has_status_condition = false;
    std::vector<CheckedCell> cells;
};

struct CheckedWorkflow {
    std::string path;
    /// The one that it is looked at for.
    std::string event;
    /// Why it cannot be planned; empty when it can.
    std::string problem;
    /// Each after those that it needs.
    std::vector<CheckedJob> jobs;
};

std::string assessment_text(const std::vector<CheckedWorkflow>& workflows);
Json assessment_json(const std::vector<CheckedWorkflow>& workflows);

}  // namespace ciorch::cli
