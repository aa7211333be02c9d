#include "ciorch/workflow/triggers.hpp"

#include "schema.hpp"

namespace ciorch::workflow {
namespace {

using namespace shapes;

struct EventSyntax {
    std::string_view name;
    /// Both are separated by spaces.
    std::string_view types;
    std::string_view filters;
};

constexpr std::string_view edits = "created edited deleted";
constexpr std::string_view branch_filters = "branches branches-ignore";
constexpr std::string_view pull_request_filters = "branches branches-ignore paths paths-ignore";
constexpr std::string_view pull_request_types =
    "opened synchronize reopened closed edited assigned unassigned labeled unlabeled locked unlocked "
    "converted_to_draft "
    "ready_for_review enqueued dequeued milestoned demilestoned review_requested review_request_removed "
    "auto_merge_enabled auto_merge_disabled stacked";

constexpr EventSyntax filtered_events[] = {
    // NOLINT(modernize-avoid-c-arrays): the size follows the rows
    {"push", "", "branches branches-ignore tags tags-ignore paths paths-ignore"},
    {"pull_request", pull_request_types, pull_request_filters},
    {"pull_request_target", pull_request_types, pull_request_filters},
    {"pull_request_comment", edits},
    {"pull_request_review", "submitted edited dismissed"},
    {"pull_request_review_comment", edits},
    {"merge_group", "checks_requested", branch_filters},
    {"workflow_run", "requested in_progress completed", "workflows branches branches-ignore"},
    {"release", "created edited deleted published unpublished prereleased released"},
    {"branch_protection_rule", edits},
    {"check_run", "created completed rerequested requested_action"},
    {"check_suite", "completed"},
    {"discussion",
     "created edited deleted transferred pinned unpinned labeled unlabeled locked unlocked category_changed answered "
     "unanswered"},
    {"discussion_comment", edits},
    {"image_version", "created ready deleted", "names versions"},
    {"issue_comment", edits},
    {"issues",
     "opened edited deleted closed reopened transferred pinned unpinned assigned unassigned labeled unlabeled locked "
     "unlocked milestoned demilestoned typed untyped field_added field_removed"},
    {"label", edits},
    {"milestone", "created edited deleted opened closed"},
    {"project", "created edited deleted closed reopened"},
    {"project_card", "created edited deleted moved converted"},
    {"project_column", "created updated deleted moved"},
    {"registry_package", "published updated"},
    {"watch", "started"},
    {"create"},
    {"delete"},
    {"deployment"},
    {"deployment_status"},
    {"fork"},
    {"gollum"},
    {"page_build"},
    {"public"},
    {"status"},
};

Shape event_shape(const EventSyntax& event) {
    std::vector<Field> fields;
    if (!event.types.empty()) fields.push_back({"types", one_or_list_of(one_of(split(event.types, ' ')))});
    for (auto& filter : split_words(event.filters)) fields.push_back({std::move(filter), one_or_list_of(nonempty())});
    return nothing() | record(std::move(fields));
}

Shape dispatch_shape() {
    const Shape input = record({
        {"description", text()},
        {"type", one_of({"string", "boolean", "number", "choice", "environment"})},
        {"required", boolean()},
        {"default", text()},
        {"options", list_of(text())},
    });
    return nothing() | record({{"inputs", nothing() | map_of(nothing() | input)}});
}

Shape call_shape() {
    const Shape input = record({
        {"description", text()},
        {"type", one_of({"string", "boolean", "number"}), true},
        {"required", boolean()},
        {"default", with_expressions({"github", "inputs", "vars"}, text())},
    });
    const Shape secret = nothing() | record({{"description", text()}, {"required", boolean()}});
    const Shape output = record(
        {{"description", text()}, {"value", with_expressions({"github", "inputs", "vars", "jobs"}, text()), true}});
    return nothing() | record({{"inputs", map_of(input)}, {"secrets", map_of(secret)}, {"outputs", map_of(output)}});
}

}  // namespace

Strings event_names() {
    Strings names;
    for (const auto& event : filtered_events) names.emplace_back(event.name);
    names.insert(names.begin() + 2, {"workflow_dispatch", "schedule", "workflow_call", "repository_dispatch"});
    return names;
}

Shape triggers_shape() {
    std::vector<Field> events{
        {"workflow_dispatch", dispatch_shape()},
        {"workflow_call", call_shape()},
        {"schedule", list_of(record({{"cron", nonempty(), true}, {"timezone", nonempty()}}))},
        {"repository_dispatch", nothing() | record({{"types", one_or_list_of(nonempty())}})},
    };
    for (const auto& event : filtered_events) events.push_back({std::string(event.name), event_shape(event)});
    return one_or_list_of(one_of(event_names())) | record(std::move(events));
}

}  // namespace ciorch::workflow
