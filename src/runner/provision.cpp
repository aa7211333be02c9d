#include "provision.hpp"

#include <algorithm>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/builtin/conda.hpp"
#include "ciorch/environment/tool_cache.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/conda_spec.hpp"

namespace ciorch::runner {
namespace {

Effects run_entry(const Place& place, builtin::Entry entry, expr::Object inputs, Watch& watch) {
    StringMap env = place.job.base_variables();
    for (const auto& [name, value] : place.env()) env[name] = value.string();
    env["PATH"] = place.variables.path(env["PATH"]);
    const builtin::Invocation call = place.job.invocation(std::move(inputs), std::move(env));
    return place.job.perform([&] { entry(call); }, place.log, watch);
}

/// Without those that are empty, which is how an expression leaves one out.
expr::Array texts_of(const expr::Value& conda, std::string_view key) {
    const expr::Value& list = conda[key];
    if (list.truthy() && !list.is_array()) throw Error("'{}' must be a list, not {}", key, describe(list.kind()));
    expr::Array texts;
    for (const expr::Value& item : list.items()) {
        if (!item.is_scalar()) throw Error("an entry of '{}' is {}", key, describe(item.kind()));
        if (const std::string text = item.to_string(); !trim(text).empty()) texts.emplace_back(trim(text));
    }
    return texts;
}

}  // namespace

void provide_job_conda(const Place& place, Watch& watch) {
    const workflow::Template& key = place.job.assignment.body->conda;
    if (!key.is_set()) return;
    const expr::Scope scope = place.scope();
    const expr::Value conda = key.evaluate(scope);
    if (!conda.truthy()) return;
    place.log->heading("Set up conda");
    try {
        if (!conda.is_object()) throw Error("it must be a mapping, not {}", describe(conda.kind()));
        const Strings known{"packages", "channels", "file"};
        for (const auto& name : conda.members().keys()) {
            if (!contains(known, name)) throw Error("unknown key '{}'{}", name, suggest(name, known));
        }
        expr::Object inputs{{"packages", texts_of(conda, "packages")},
                            {"channels", texts_of(conda, "channels")},
                            {"file", conda["file"].to_string()}};
        const Strings locations = protocol::locations_in({json::decode<Strings>(inputs.find("packages")->json()),
                                                          json::decode<Strings>(inputs.find("channels")->json())});
        const auto is_relative = [](const std::string& each) {
            return protocol::local_path_of(each).value_or("/").is_relative();
        };
        if (conda["file"].truthy() || std::ranges::any_of(locations, is_relative))
            inputs.set("source", place.actions.loader.provide("", "", {place.log, watch, scope}).native());
        place.variables.apply(run_entry(place, builtin::activate_job_conda, std::move(inputs), watch), *place.log);
    } catch (const Error& error) {
        throw Error("'conda': {}", error.what());
    }
}

bool provide_base_conda(const Place& place, const StringMap& variables, Watch& watch) {
    Job& job = place.job;
    const bool is_container = job.site.isolation == protocol::Isolation::container;
    if (job.has_failed_to_provide_conda || variables.contains("CONDA") ||
        (is_container && os::find_program("conda", value_of(variables, "PATH"))))
        return false;
    try {
        Effects effects = run_entry(place, builtin::provide_base_conda, {}, watch);
        // A conda that an earlier step installed stays the one that `conda` means, with its own folders.
        const auto own = os::find_program("conda", place.variables.path(""));
        if (own) {
            effects.paths.clear();
            std::erase_if(effects.env, [](const auto& variable) {
                return variable.first != "CONDA" && variable.first != "PYTHONUSERBASE";
            });
        }
        place.variables.apply(effects, *place.log);
        return true;
    } catch (const Error& error) {
        if (watch.verdict() != Stop::none || job.site.provides_conda) throw;
        job.has_failed_to_provide_conda = true;
        place.log->warning(fmt::format("there is no $CONDA: {}", error.what()));
        return false;
    }
}

Strings choose_node(const Place& place, unsigned version, const std::string& search_path, Watch& watch) {
    NodeFinder& nodes = place.actions.nodes;
    // The Node of a base is its distribution's, which is too old for many actions.
    const bool takes_older = place.job.site.isolation != protocol::Isolation::base;
    if (const auto node = nodes.find(version, search_path, takes_older ? place.log.get() : nullptr)) return {*node};
    // As on GitHub, the actions for older ones run on this.
    constexpr unsigned oldest = 20;
    Strings command = place.job.site.loader;
    try {
        const Effects effects =
            run_entry(place, builtin::provide_node, {{"version", std::to_string(std::max(version, oldest))}}, watch);
        command.push_back(effects.outputs.at(0).second);
    } catch (const Error& error) {
        if (const auto older = nodes.find(version, search_path, place.log.get())) return {*older};
        throw Error("this action needs Node {}, there is no 'node' on the PATH, and conda cannot provide one: {}",
                    version, error.what());
    }
    return command;
}

void keep_cached_tools(const Place& place, bool has_succeeded, Watch& watch) {
    Job& job = place.job;
    if (job.site.isolation != protocol::Isolation::base || !job.assignment.is_trusted ||
        !may_save(job.assignment.cache_mode))
        return;
    for (const Path& entry : environment::ToolCache::entries_in(job.site.tool_cache)) {
        if (std::ranges::count(job.cached_tools, entry) > 0) continue;
        job.cached_tools.push_back(entry);
        const Path copy = job.new_stem() + ".tool";
        const auto keep = [&] {
            os::copy_tree(job.site.tool_cache / entry, copy);
            job.keeper.keep_cached_tool(entry, copy);
            os::remove_tree(copy);
        };
        try {
            if (has_succeeded) job.perform(keep, place.log, watch);
        } catch (const Error& error) {
            place.log->warning(fmt::format("{} is not kept in the tool cache: {}", entry.string(), error.what()));
        }
    }
}

}  // namespace ciorch::runner
