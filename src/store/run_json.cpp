#include "ciorch/store/run_json.hpp"

#include "ciorch/expr/codec.hpp"

namespace ciorch::store {
namespace {

using expr::decode;
using expr::encode;
using expr::Object;
using expr::Value;

StringMap strings_of(const Value& object) {
    StringMap strings;
    for (const auto& [name, text] : object.members()) strings[name] = text.string();
    return strings;
}

/// Decodes the members that have the record's names and forms, leaving out `others`, and the times.
template <class Record>
Record decode_public(const Value& json, const Strings& others = {}) {
    Object members;
    for (const auto& [name, value] : json.members()) {
        if (value.is_null() || contains(others, name)) continue;
        members.set(name, name.ends_with("_at") ? Value(parse_timestamp(value.string())) : value);
    }
    return decode<Record>(members);
}

expr::Array steps_to_json(const std::vector<protocol::StepReport>& reports) {
    expr::Array steps;
    for (const protocol::StepReport& step : reports) {
        steps.emplace_back(Object{{"id", text_or_null(step.id)},
                                  {"name", step.name},
                                  {"outcome", encode(step.outcome)},
                                  {"conclusion", encode(step.conclusion)},
                                  {"started_at", time_to_json(step.started_at)},
                                  {"finished_at", time_to_json(step.finished_at)},
                                  {"summary", text_or_null(step.summary)},
                                  {"tail", text_or_null(step.tail)}});
    }
    return steps;
}

std::vector<protocol::StepReport> steps_from_json(const Value& json) {
    std::vector<protocol::StepReport> steps;
    for (const Value& step : json.items()) steps.push_back(decode_public<protocol::StepReport>(step));
    return steps;
}

Object attempt_to_json(const EarlierAttempt& attempt) {
    return {{"attempt", attempt.attempt},
            {"reason", text_or_null(attempt.reason)},
            {"is_lost", attempt.is_lost},
            {"agent", text_or_null(attempt.agent)},
            {"started_at", time_to_json(attempt.started_at)},
            {"finished_at", time_to_json(attempt.finished_at)},
            {"log_start", attempt.log_start},
            {"log_end", attempt.log_end},
            {"steps", steps_to_json(attempt.steps)},
            {"reports", encode(attempt.reports)}};
}

}  // namespace

Value time_to_json(Timestamp time) {
    return time == 0 ? Value() : format_timestamp(time);
}

Value text_or_null(const std::string& text) {
    return text.empty() ? Value() : text;
}

expr::Array gpus_to_json(const std::vector<Gpu>& gpus) {
    expr::Array list;
    for (const Gpu& gpu : gpus)
        list.emplace_back(Object{{"id", gpu.id}, {"model", text_or_null(gpu.model)}, {"memory", gpu.memory}});
    return list;
}

Object cell_to_json(const CellRecord& cell) {
    Object axes;
    for (const auto& [axis, value] : cell.axes) axes.set(axis, value);
    expr::Array attempts;
    for (const EarlierAttempt& attempt : cell.attempts) attempts.emplace_back(attempt_to_json(attempt));
    expr::Array environments;
    for (const auto& [key, packages] : cell.environments)
        environments.emplace_back(Object{{"key", key}, {"packages", encode(nonblank_lines(packages))}});
    return {{"id", cell.id},
            {"cell", cell.cell},
            {"serial", cell.serial},
            {"name", cell.name},
            {"matrix", cell.matrix.members()},
            {"axes", std::move(axes)},
            {"platform", text_or_null(cell.platform)},
            {"isolation", text_or_null(cell.isolation)},
            {"stands_in_for", text_or_null(cell.stands_in_for)},
            {"agent", text_or_null(cell.agent)},
            {"gpus", gpus_to_json(cell.gpus)},
            {"status", encode(cell.status)},
            {"conclusion", encode(cell.conclusion)},
            {"reason", text_or_null(cell.reason)},
            {"attempt", cell.attempt},
            {"attempts", std::move(attempts)},
            {"flaky", cell.is_flaky()},
            {"left_out", cell.left_out},
            {"is_kept", cell.is_kept},
            {"continue_on_error", cell.continue_on_error},
            {"environment", text_or_null(cell.environment)},
            {"approved_by", text_or_null(cell.approved_by)},
            {"queued_at", time_to_json(cell.queued_at)},
            {"started_at", time_to_json(cell.started_at)},
            {"finished_at", time_to_json(cell.finished_at)},
            {"log_size", cell.log_size},
            {"steps", steps_to_json(cell.steps)},
            {"reports", encode(cell.reports)},
            {"outputs", Object(cell.outputs)},
            {"environments", std::move(environments)},
            {"annotations", encode(cell.annotations)}};
}

CellRecord cell_from_json(const Value& json) {
    auto cell = decode_public<CellRecord>(json, {"steps", "outputs", "environments", "axes", "attempts"});
    cell.steps = steps_from_json(json["steps"]);
    for (const auto& [axis, value] : json["axes"].members()) cell.axes.emplace_back(axis, value.string());
    for (const Value& each : json["attempts"].items()) {
        cell.attempts.push_back(decode_public<EarlierAttempt>(each, {"steps"}));
        cell.attempts.back().steps = steps_from_json(each["steps"]);
    }
    cell.outputs = strings_of(json["outputs"]);
    for (const Value& each : json["environments"].items())
        cell.environments[each["key"].string()] = join(decode<Strings>(each["packages"]), "\n");
    return cell;
}

Object run_to_json(const RunRecord& run) {
    Object actions = Object::case_sensitive();
    for (const auto& [name, commit] : run.actions) actions.set(name, commit);
    expr::Array outline;
    for (const JobOutline& job : run.jobs)
        outline.emplace_back(
            Object{{"id", job.id}, {"needs", encode(job.needs)}, {"conclusion", encode(job.conclusion)}});
    const Provenance& from = run.provenance;
    return {{"id", run.id},
            {"status", encode(run.status)},
            {"conclusion", encode(run.conclusion)},
            {"reason", text_or_null(run.reason)},
            {"workflow", run.workflow},
            {"title", text_or_null(run.title)},
            {"subject", text_or_null(run.subject)},
            {"path", run.path},
            {"directory", run.directory},
            {"repository", text_or_null(from.repository)},
            {"trust", encode(from.trust)},
            {"actor", text_or_null(from.actor)},
            {"delivery", from.delivery == 0 ? Value() : from.delivery},
            {"approved_by", text_or_null(run.approved_by)},
            {"accepted_by", text_or_null(run.accepted_by)},
            {"partial", text_or_null(run.partial)},
            {"samples", encode(run.samples)},
            {"left_out", run.left_out},
            {"tolerated", run.tolerated},
            {"skipped", run.skipped},
            {"warnings", encode(run.warnings)},
            {"event", run.event},
            {"ref", run.ref},
            {"sha", run.sha},
            {"number", run.number},
            {"attempt", run.attempt},
            {"started_at", time_to_json(run.started_at)},
            {"finished_at", time_to_json(run.finished_at)},
            {"actions", std::move(actions)},
            {"outline", std::move(outline)},
            {"revision", run.revision}};
}

RunRecord run_from_json(const Value& json) {
    auto run = decode_public<RunRecord>(json, {"actions", "jobs"});
    run.provenance = decode_public<Provenance>(json);
    run.actions = strings_of(json["actions"]);
    run.jobs = decode<std::vector<JobOutline>>(json["outline"]);
    return run;
}

Value attribution_to_json(const std::vector<report::Attribution>& attribution) {
    return encode(attribution);
}

Object artifact_to_json(const protocol::Artifact& artifact) {
    return {{"id", artifact.id},
            {"name", artifact.masked().name},
            {"format", encode(artifact.format)},
            {"size", artifact.size},
            {"digest", "sha256:" + artifact.digest},
            {"cell", artifact.cell},
            {"is_superseded", artifact.is_superseded},
            {"created_at", time_to_json(artifact.created_at)},
            {"expires_at", time_to_json(artifact.expires_at)}};
}

protocol::Artifact artifact_from_json(const Value& json) {
    auto artifact = decode_public<protocol::Artifact>(json);
    artifact.digest.erase(0, artifact.digest.find(':') + 1);
    return artifact;
}

}  // namespace ciorch::store
