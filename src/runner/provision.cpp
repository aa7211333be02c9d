#include "provision.hpp"

#include <algorithm>

#include "ciorch/builtin/conda.hpp"
#include "ciorch/environment/tool_cache.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/conda_spec.hpp"

namespace ciorch::runner {
namespace {

Effects run_entry(const StepContext& context, builtin::Entry entry, expr::Object inputs, StopToken& stop_token) {
    StringMap env = context.job.base_variables();
    for (const auto& [name, value] : context.env()) os::set_variable(env, name, value.string());
    env["PATH"] = context.variables.path(env["PATH"]);
    const builtin::Invocation call = context.job.invocation(std::move(inputs), std::move(env));
    return context.job.perform(context.job.starter(entry, call), context.log, stop_token);
}

/// Without those that are empty, which is how an expression leaves one out.
Strings texts_of(const expr::Value& conda, std::string_view key) {
    const expr::Value& list = conda[key];
    if (list.truthy() && !list.is_array()) throw Error("'{}' must be a list, not {}", key, describe(list.kind()));
    Strings texts;
    for (const expr::Value& item : list.items()) {
        if (!item.is_scalar()) throw Error("an entry of '{}' is {}", key, describe(item.kind()));
        if (const std::string text = item.to_string(); !trim(text).empty()) texts.emplace_back(trim(text));
    }
    return texts;
}

}  // namespace

void provide_job_conda(const StepContext& context, StopToken& stop_token) {
    const workflow::Template& key = context.job.assignment.body->conda;
    if (!key.is_set()) return;
    const expr::Scope scope = context.scope();
    const expr::Value conda = key.evaluate(scope);
    if (!conda.truthy()) return;
    context.log->heading("Set up conda");
    try {
        if (!conda.is_object()) throw Error("it must be a mapping, not {}", describe(conda.kind()));
        const Strings known{"packages", "channels", "file"};
        for (const auto& name : conda.members().keys()) {
            if (!contains(known, name)) throw Error("unknown key '{}'{}", name, suggest(name, known));
        }
        const protocol::CondaSpec spec{texts_of(conda, "packages"), texts_of(conda, "channels")};
        expr::Object inputs{{"packages", expr::Array(spec.packages.begin(), spec.packages.end())},
                            {"channels", expr::Array(spec.channels.begin(), spec.channels.end())},
                            {"file", conda["file"].to_string()}};
        const Strings locations = protocol::locations_in(spec);
        const auto is_relative = [](const std::string& each) {
            return protocol::local_path_of(each).value_or("/").is_relative();
        };
        if (conda["file"].truthy() || std::ranges::any_of(locations, is_relative))
            inputs.set("source", context.actions.loader.provide("", "", {context.log, stop_token, scope}).native());
        context.variables.apply(run_entry(context, builtin::activate_job_conda, std::move(inputs), stop_token),
                                *context.log);
    } catch (const Error& error) {
        throw Error("'conda': {}", error.what());
    }
}

bool provide_base_conda(const StepContext& context, const StringMap& variables, StopToken& stop_token) {
    Job& job = context.job;
    const bool is_container = job.layout.isolation == protocol::Isolation::container;
    if (job.has_failed_to_provide_conda || variables.contains("CONDA") ||
        (is_container && os::find_program("conda", value_of(variables, "PATH"))))
        return false;
    try {
        Effects effects = run_entry(context, builtin::provide_base_conda, {}, stop_token);
        // A conda that an earlier step installed stays the one that `conda` means, with its own folders.
        const auto own = os::find_program("conda", context.variables.path(""));
        if (own) {
            effects.paths.clear();
            std::erase_if(effects.env, [](const auto& variable) {
                return variable.first != "CONDA" && variable.first != "PYTHONUSERBASE";
            });
        }
        context.variables.apply(effects, *context.log);
        return true;
    } catch (const Error& error) {
        if (stop_token.reason() != Stop::none || job.layout.provides_conda) throw;
        job.has_failed_to_provide_conda = true;
        context.log->warning(fmt::format("there is no $CONDA: {}", error.what()));
        return false;
    }
}

Strings choose_node(const StepContext& context, unsigned version, const std::string& search_path,
                    StopToken& stop_token) {
    NodeFinder& nodes = context.actions.nodes;
    // The Node of a base is its distribution's, which is too old for many actions.
    const bool takes_older = context.job.layout.isolation != protocol::Isolation::base;
    if (const auto node = nodes.find(version, search_path, takes_older ? context.log.get() : nullptr)) return {*node};
    // As on GitHub, the actions for older ones run on this.
    constexpr unsigned oldest = 20;
    Strings command = context.job.layout.loader;
    try {
        const Effects effects = run_entry(context, builtin::provide_node,
                                          {{"version", std::to_string(std::max(version, oldest))}}, stop_token);
        command.push_back(effects.outputs.at(0).second);
    } catch (const Error& error) {
        if (const auto older = nodes.find(version, search_path, context.log.get())) return {*older};
        throw Error("this action needs Node {}, there is no 'node' on the PATH, and conda cannot provide one: {}",
                    version, error.what());
    }
    return command;
}

void keep_cached_tools(const StepContext& context, bool has_succeeded, StopToken& stop_token) {
    Job& job = context.job;
    if (job.layout.isolation != protocol::Isolation::base || !job.assignment.is_trusted ||
        !may_save(job.assignment.cache_mode))
        return;
    for (const Path& entry : environment::ToolCache::entries_in(job.layout.tool_cache)) {
        if (std::ranges::count(job.cached_tools, entry) > 0) continue;
        job.cached_tools.push_back(entry);
        const Path copy = job.new_stem() + ".tool";
        const auto keep = [&] {
            os::copy_tree(job.layout.tool_cache / entry, copy);
            job.host_services.keep_cached_tool(entry, copy);
            os::remove_tree(copy);
        };
        try {
            if (has_succeeded) job.perform(Job::starter(keep), context.log, stop_token);
        } catch (const Error& error) {
            context.log->warning(fmt::format("{} is not kept in the tool cache: {}", entry.string(), error.what()));
        }
    }
}

}  // namespace ciorch::runner
