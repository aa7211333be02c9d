#include "job_inputs.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::agent {
namespace {

/// It is stored, so it is slow to guess, and only long enough to tell a change.
std::string digest_of_secret(const protocol::Assignment& assignment, const std::string& name,
                             const std::string& value) {
    return slow_hash_hex(value,
                         assignment.contexts["github"]["workflow"].string() + "\n" + assignment.cell + "\n" + name)
        .substr(0, 8);
}

/// So that a job may move within its file.
void drop_positions(Json& value) {
    if (!value.is_structured()) return;
    if (value.is_object()) value.erase("position");
    for (const auto& [key, member] : value.items()) {
        if (key != "source") drop_positions(member);
    }
}

void add_mentioned(StringMap& inputs, const protocol::Assignment& assignment, const Strings& path) {
    const bool is_event =
        path.size() > 1 && equals_ignoring_case(path[0], "github") && equals_ignoring_case(path[1], "event");
    const expr::Value event =
        is_event ? expr::Value::from_json(json::parse(assignment.event).value_or(nullptr)) : expr::Value();
    const expr::Value* value = is_event ? &event : &assignment.contexts;
    Strings name = is_event ? Strings{"github", "event"} : Strings();
    for (std::size_t i = name.size(); i < path.size() && path[i] != "*" && value->is_object(); ++i) {
        value = &(*value)[path[i]];
        name.push_back(path[i]);
    }
    if (!equals_ignoring_case(join(name, "."), "github.token")) inputs[join(name, ".")] = digest_of(value->json());
}

/// What a definition with that text refers to in these contexts.
void add_mentions(StringMap& inputs, const protocol::Assignment& assignment, const Strings& contexts,
                  const expr::Mentions& mentions, std::string_view text) {
    for (const expr::Reference& reference : mentions.references) {
        if (contains_ignoring_case(contexts, reference.path.at(0))) add_mentioned(inputs, assignment, reference.path);
    }
    // A script has the same values as variables.
    for (const auto& [name, value] : assignment.contexts["github"].members()) {
        const std::string variable = name == "event" ? "GITHUB_EVENT_PATH" : "GITHUB_" + fold_case(name);
        if (text.contains(variable)) add_mentioned(inputs, assignment, {"github", name});
    }
}

StringMap part_inputs(const protocol::Assignment& assignment, const std::string& name, Json definition,
                      const expr::Mentions& mentions) {
    drop_positions(definition);
    StringMap inputs{{name, digest_of(definition)}};
    add_mentions(inputs, assignment, {"github", "strategy", "job", "matrix", "needs", "inputs", "vars"}, mentions,
                 json::dump(definition));
    return inputs;
}

void collect_actions(const std::vector<workflow::Step>& steps, Strings& actions) {
    for (const workflow::Step& step : steps) {
        if (!step.uses.empty()) actions.push_back(step.uses);
        collect_actions(step.parallel, actions);
    }
}

}  // namespace

std::string digest_of(const Json& value) {
    return sha256_hex(json::dump(value)).substr(0, 32);
}

StringMap definition_inputs(const protocol::Assignment& assignment) {
    Json body = json::encode(*assignment.body);
    drop_positions(body);
    StringMap inputs{
        {"the job's definition",
         digest_of(Json::array({body, assignment.labels, json::encode(assignment.resources), assignment.skip_steps,
                                assignment.image, assignment.debug, assignment.timeout, assignment.permissions}))}};
    const std::string& token = assignment.contexts["github"]["token"].string();
    for (const std::string context : {"matrix", "needs", "inputs", "vars"}) {
        for (const auto& [name, value] : assignment.contexts[context].members())
            inputs[fmt::format("{}.{}", context, name)] = digest_of(value.json());
    }
    for (const auto& [name, value] : assignment.contexts["secrets"].members()) {
        if (token.empty() || value.string() != token)
            inputs["secrets." + name] = digest_of_secret(assignment, name, value.string());
    }
    for (const auto& [name, value] : assignment.env) {
        if (!name.starts_with("ACTIONS_ID_TOKEN_")) inputs["env." + name] = digest_of_secret(assignment, name, value);
    }

    expr::Mentions mentions;
    assignment.body->collect(mentions);
    assignment.body->workflow_defaults.collect(mentions);
    add_mentions(inputs, assignment, {"github", "strategy", "job"}, mentions, json::dump(body));
    return inputs;
}

StringMap setup_inputs(const protocol::Assignment& assignment) {
    workflow::JobBody setup = *assignment.body;
    // All actions are fetched first, and may run a script then.
    Strings actions;
    collect_actions(std::exchange(setup.steps, {}), actions);
    setup.outputs = setup.reports = setup.reuse = setup.environment_url = {};
    expr::Mentions mentions{{{{"matrix"}}, {{"github", "ref"}}, {{"github", "event_name"}}}};
    setup.collect(mentions);
    setup.workflow_defaults.collect(mentions);
    StringMap inputs = part_inputs(assignment, "the job's definition", json::encode(setup), mentions);
    inputs["the job's actions"] = digest_of(actions);
    inputs["the job's machine or options"] = digest_of(
        Json::array({assignment.labels, json::encode(assignment.resources), assignment.skip_steps, assignment.debug}));
    if (!assignment.masks.empty())
        inputs["a secret"] =
            digest_of_secret(assignment, "", json::write(std::pair(assignment.masks, assignment.contexts["secrets"])));
    if (!assignment.env.empty()) inputs["--env"] = digest_of_secret(assignment, "", json::write(assignment.env));
    return inputs;
}

StringMap step_inputs(const protocol::Assignment& assignment, const workflow::Step& step) {
    expr::Mentions mentions;
    workflow::collect_mentions(step, mentions);
    return part_inputs(assignment, "its definition", json::encode(step), mentions);
}

StringMap event_inputs(const protocol::Assignment& assignment, const std::vector<workflow::Step>& steps,
                       std::string_view scripts) {
    expr::Mentions mentions;
    for (const workflow::Step& step : steps) workflow::collect_mentions(step, mentions);
    StringMap inputs;
    add_mentions(inputs, assignment, {"github"}, mentions, json::write(steps).append(scripts));
    return inputs;
}

StringMap inputs_named_as(const protocol::Assignment& assignment, const StringMap& earlier) {
    StringMap inputs;
    for (const auto& [name, hash] : earlier) add_mentioned(inputs, assignment, split(name, '.'));
    return inputs;
}

Strings differing_names(const StringMap& before, const StringMap& now) {
    Strings names;
    for (const auto& [name, value] : now) {
        if (!before.contains(name) || before.at(name) != value) names.push_back(name);
    }
    for (const auto& [name, value] : before) {
        if (!now.contains(name)) names.push_back(name);
    }
    return names;
}

std::string gpu_fingerprint(const protocol::Assignment& assignment) {
    std::string text;
    const std::vector<Gpu> gpus = assignment.gpus.value_or(std::vector<Gpu>());
    for (std::size_t i = 0; i < gpus.size() && i < assignment.resources.gpus; ++i)
        text += gpus[i].model + " " + gpus[i].driver + "\n";
    return text;
}

}  // namespace ciorch::agent
