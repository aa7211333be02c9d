#include "ciorch/workflow/triggers.hpp"

#include <algorithm>
#include <cmath>

#include "ciorch/base/glob.hpp"

namespace ciorch::workflow {
namespace {

using SkipReason = std::optional<std::string>;

class CompiledFilter {
public:
    explicit CompiledFilter(const Filter& filter) : ignores_(filter.ignores) {
        for (const std::string_view pattern : filter.patterns) {
            const bool negated = pattern.starts_with('!');
            if (auto glob = Glob::compile(pattern.substr(negated ? 1 : 0), Glob::Dialect::filter)) {
                patterns_.emplace_back(std::move(*glob), negated);
            }
        }
    }

    bool passes(std::string_view text) const {
        bool matched = false;
        for (const auto& [glob, negated] : patterns_) {
            if (matched == negated && glob.matches(text)) matched = !negated;
        }
        return matched != ignores_;
    }

private:
    std::vector<std::pair<Glob, bool>> patterns_;
    bool ignores_;
};

SkipReason check_name(const std::optional<Filter>& filter, std::string_view what, std::string_view name) {
    if (!filter || CompiledFilter(*filter).passes(name)) return std::nullopt;
    return fmt::format("{} '{}' does not pass its filter", what, name);
}

SkipReason check_paths(const Trigger& trigger, const Event& event) {
    if (!trigger.paths) return std::nullopt;
    const auto changed = event.changed_files ? event.changed_files() : std::nullopt;
    const CompiledFilter filter(*trigger.paths);
    if (!changed || std::ranges::any_of(*changed, [&](const auto& file) { return filter.passes(file); })) {
        return std::nullopt;
    }
    return fmt::format("none of the {} changed files passes its path filter", changed->size());
}

SkipReason check_types(const Trigger& trigger, const Event& event) {
    const std::string& action = event.payload["action"].string();
    const bool has_default_types = event.name == "pull_request" || event.name == "pull_request_target";
    const Strings types =
        trigger.types.empty() && has_default_types ? Strings{"opened", "synchronize", "reopened"} : trigger.types;
    if (types.empty() || action.empty() || contains(types, action)) return std::nullopt;
    return fmt::format("'{}' is not among its types ({})", action, join(types, ", "));
}

std::string_view without(std::string_view prefix, std::string_view ref) {
    return ref.substr(ref.starts_with(prefix) ? prefix.size() : 0);
}

SkipReason check_push(const Trigger& trigger, const Event& event) {
    const std::string& ref = event.payload["ref"].string();
    if (ref.starts_with("refs/tags/")) {
        if (trigger.branches && !trigger.tags) return "it runs for branches, not for tags";
        return check_name(trigger.tags, "tag", without("refs/tags/", ref));  // path filters do not apply to tags
    }
    if (trigger.tags && !trigger.branches) return "it runs for tags, not for branches";
    if (auto refusal = check_name(trigger.branches, "branch", without("refs/heads/", ref))) return refusal;
    return check_paths(trigger, event);
}

std::string_view filtered_branch(const Event& event) {
    if (event.name == "merge_group") return without("refs/heads/", event.payload["merge_group"]["base_ref"].string());
    if (event.name == "workflow_run") return event.payload["workflow_run"]["head_branch"].string();
    return event.payload["pull_request"]["base"]["ref"].string();
}

expr::Value convert_input(const Parameter& input, const expr::Value& value) {
    const std::string text = value.to_string();
    const std::string& name = input.name.text;
    if (!value.is_scalar()) throw Error("input '{}' cannot be {}", name, describe(value.kind()));
    if (input.type == InputType::boolean) {
        if (equals_ignoring_case(text, "true")) return true;
        if (text.empty() || equals_ignoring_case(text, "false")) return false;
        throw Error("input '{}' must be true or false, not '{}'", name, text);
    }
    if (input.type == InputType::number) {
        if (std::isnan(expr::parse_number(text))) throw Error("input '{}' must be a number, not '{}'", name, text);
        return value.to_number();
    }
    if (input.type == InputType::choice && !contains(input.options, text)) {
        throw Error("input '{}' cannot be '{}'; expected one of: {}", name, text, list_choices(input.options));
    }
    return text;
}

}  // namespace

bool passes(const Filter& filter, std::string_view text) {
    return CompiledFilter(filter).passes(text);
}

std::optional<std::string> why_not_triggered(const Workflow& workflow, const Event& event) {
    const Trigger* trigger = workflow.trigger(event.name);
    if (trigger == nullptr) return fmt::format("it has no '{}' trigger", event.name);
    if (event.name == "push") return check_push(*trigger, event);
    const expr::Value& image = event.payload["image_version"];
    for (auto refusal : {check_types(*trigger, event), check_name(trigger->branches, "branch", filtered_branch(event)),
                         check_name(trigger->workflows, "workflow", event.payload["workflow_run"]["name"].string()),
                         check_name(trigger->names, "image", image["name"].string()),
                         check_name(trigger->versions, "version", image["version"].string())}) {
        if (refusal) return refusal;
    }
    return check_paths(*trigger, event);
}

expr::Object resolve_inputs(const std::vector<Parameter>& declared, const expr::Object& given,
                            const expr::Scope& scope) {
    expr::Object inputs;
    for (const Parameter& input : declared) inputs.set(input.name.text, {});
    for (const auto& member : given) {
        if (inputs.find(member.first) != nullptr) continue;
        throw Error("the workflow has no input '{}'{}", member.first, suggest(member.first, inputs.keys()));
    }
    for (const Parameter& input : declared) {
        const std::string& name = input.name.text;
        if (const expr::Value* value = given.find(name)) {
            inputs.set(name, convert_input(input, *value));
        } else if (input.default_value.is_set()) {
            inputs.set(name, convert_input(input, input.default_value.evaluate(scope)));
        } else if (input.required) {
            throw Error("the input '{}' is required", name);
        } else {
            inputs.set(name, convert_input(input, input.options.empty() ? "" : input.options.front()));
        }
    }
    return inputs;
}

}  // namespace ciorch::workflow
