#include "cell_needs.hpp"

#include <algorithm>

#include "ciorch/base/system.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/os/files.hpp"
#include "ciorch/workflow/uses.hpp"

#include "shell_commands.hpp"

namespace ciorch::cli {
namespace {

Strings programs_of_action(const workflow::Uses& uses) {
    if (uses.names("actions/setup-python")) return {"python", "python3", "pip", "pip3"};
    if (uses.names("actions/setup-node")) return {"node", "npm", "npx"};
    if (uses.names("conda-incubator/setup-miniconda")) return {"conda", "mamba", "python", "python3", "pip"};
    if (uses.names("mamba-org/setup-micromamba")) return {"micromamba", "python", "python3", "pip"};
    return {};
}

bool installs_nothing(const workflow::Uses& uses) {
    return contains_ignoring_case({"actions/checkout", "actions/upload-artifact", "actions/download-artifact",
                                   "actions/cache", "actions/setup-python"},
                                  uses.repository);
}

class NeedsFinder {
public:
    NeedsFinder(const workflow::JobBody& body, const plan::Cell& cell, expr::Object contexts)
        : body_(body), may_have_installed_(body.conda.is_set()) {
        contexts.set("matrix", cell.matrix);
        contexts.set("runner", expr::Object{{"os", std::string(system_name)}});
        scope_ = {std::move(contexts), [](std::string_view function, const expr::Array& /*arguments*/) {
                      return expr::Value(function == "success" || function == "always");
                  }};
        if (body.conda.is_set()) installed_ = {"conda", "python", "python3", "pip"};
    }

    CellNeeds find() {
        for (const workflow::Template* each : {&body_.workflow_env, &body_.env}) add_hosts_in(*each);
        for (const workflow::Template* each : {&body_.workflow_env, &body_.env, &body_.container, &body_.services}) {
            expr::Mentions mentions;
            each->collect(mentions);
            add_secrets(mentions);
        }
        needs_.container = known_value(body_.container);
        needs_.services = known_value(body_.services);
        add_steps(body_.steps);
        return std::move(needs_);
    }

private:
    template <class Source>
    bool is_known(const Source& source) const {
        expr::Mentions mentions;
        source.collect(mentions);
        return std::ranges::count(mentions.calls, "hashFiles", &expr::Call::function) == 0 &&
               std::ranges::all_of(mentions.references, [&](const expr::Reference& each) {
                   if (equals_ignoring_case(each.path[0], "runner"))
                       return equals_ignoring_case(each.path.back(), "os");
                   const expr::Value* context = scope_.contexts.find(each.path[0]);
                   return context != nullptr && !context->is_null();
               });
    }

    /// Else it is as the file has it.
    expr::Value known_value(const workflow::Template& value) const {
        try {
            return is_known(value) ? value.evaluate(scope_) : value.source;
        } catch (const Error&) {
            return value.source;
        }
    }

    /// With a shell's variable for each expression that only a run can evaluate.
    std::string known_text(const expr::Value& source) const {
        const std::string whole = source.to_string();
        std::string text;
        for (const expr::Segment& segment : expr::split_segments(whole).value_or(std::vector<expr::Segment>())) {
            const std::string value = segment.is_expression
                                          ? known_value({fmt::format("${{{{ {} }}}}", segment.text)}).to_string()
                                          : std::string(segment.text);
            text += workflow::has_expression(value) ? "${unknown}" : value;
        }
        return text;
    }

    /// Unset when only a run can tell.
    std::optional<bool> holds(const workflow::Condition& condition) const {
        try {
            return is_known(condition) ? std::optional(condition.holds(scope_)) : std::nullopt;
        } catch (const Error&) {
            return std::nullopt;
        }
    }

    void add_secrets(const expr::Mentions& mentions) {
        for (const auto& [path, reaches_result] : mentions.references) {
            if (path.size() != 2 || path[1] == "*") continue;
            if (equals_ignoring_case(path[0], "secrets")) needs_.secrets.insert(fold_case(path[1]));
            if (fold_case(join(path, ".")) == "GITHUB.TOKEN") needs_.secrets.insert("GITHUB_TOKEN");
        }
    }

    void add_hosts(std::string_view text) {
        for (const std::string_view scheme : {"http://", "https://"}) {
            for (auto at = text.find(scheme); at != std::string_view::npos; at = text.find(scheme, at + 1)) {
                std::string_view authority = text.substr(at + scheme.size());
                authority = authority.substr(0, authority.find_first_of("/?# \t\n\"'),;>"));
                const std::string host = std::string(scheme).append(authority.substr(authority.rfind('@') + 1));
                const auto url = net::parse_base_url(host);
                // A name with no dot is a service of the job's own, as is what it starts on its loopback.
                if (url && !host.contains('$') && url->address.host.contains('.') && !url->address.is_loopback())
                    needs_.hosts.insert(host);
            }
        }
    }

    void add_hosts_in(const workflow::Template& mapping) {
        for (const auto& [name, value] : mapping.source.members()) add_hosts(known_text(value));
    }

    void add_program(const std::string& name, bool is_certain) {
        if (!name.empty() && is_alphanumeric(name.substr(0, 1), "") && is_alphanumeric(name, "+-._") &&
            !installed_.contains(name))
            needs_.programs[name] |= is_certain && (!may_have_installed_ || name == "sudo");
    }

    void add_command(const ShellCommand& command, bool is_certain) {
        const Strings& words = command.words;
        const bool only_looks = contains({"command", "which", "type"}, words.front());
        if (!only_looks) add_program(words.front(), is_certain && !command.is_optional);
        const bool installs = std::ranges::any_of(
            words, [](const std::string& word) { return contains({"install", "ci", "add", "create", "sync"}, word); });
        for (const std::string& word : words) {
            add_hosts(word);
            if (installs || only_looks) installed_.insert(word.substr(0, word.find_first_of("=<>@[")));
        }
        // A script of the repository, or one that was downloaded, may install anything.
        may_have_installed_ = may_have_installed_ || installs || words.front().contains('/') ||
                              contains({"sh", "bash", "ln", "mv", "cp", "tar", "dpkg"}, words.front());
    }

    void add_script(const workflow::Step& step, bool is_certain) {
        std::string shell;
        for (const expr::Value& each :
             {body_.workflow_defaults.source["shell"], body_.defaults.source["shell"], step.shell.source}) {
            if (each.truthy()) shell = known_text(each);
        }
        const Strings words = split_words(shell);
        const std::string program = words.empty() ? "bash" : Path(words.front()).filename();
        if (!contains({"bash", "sh"}, program)) {
            add_program(program, is_certain);
            may_have_installed_ = true;
            return;
        }
        const std::string script = known_text(step.run.source);
        may_have_installed_ = may_have_installed_ || script.contains("PATH") || has_word(script, "source");
        for (const ShellCommand& command : list_commands(script)) add_command(command, is_certain);
    }

    void add_action(const workflow::Step& step, bool is_certain) {
        const auto uses = workflow::Uses::parse(step.uses);
        if (!uses) return;
        needs_.actions[step.uses] |=
            is_certain && (uses->kind != workflow::Uses::Kind::local || !may_have_added_files_);
        for (const std::string& program : programs_of_action(*uses)) installed_.insert(program);
        may_have_installed_ = may_have_installed_ || !installs_nothing(*uses);

        may_have_added_files_ =
            may_have_added_files_ || step.with.source["path"].truthy() || step.with.source["repository"].truthy();
        add_hosts_in(step.with);
    }

    void add_steps(const std::vector<workflow::Step>& steps) {
        for (const workflow::Step& step : steps) {
            const std::optional<bool> runs = holds(step.condition);
            if (runs == false) continue;
            const bool is_certain = runs.has_value() && !step.continue_on_error.is_set();
            expr::Mentions mentions;
            workflow::collect_mentions(step, mentions);
            add_secrets(mentions);
            add_hosts_in(step.env);
            if (step.kind == workflow::StepKind::run) add_script(step, is_certain);
            if (step.kind == workflow::StepKind::uses) add_action(step, is_certain);
            may_have_added_files_ = may_have_added_files_ || step.kind == workflow::StepKind::run;
            add_steps(step.parallel);
        }
    }

    const workflow::JobBody& body_;
    expr::Scope scope_;
    CellNeeds needs_;
    /// What earlier steps install, or look for before they use it.
    std::set<std::string> installed_;
    bool may_have_installed_;
    bool may_have_added_files_ = false;
};

}  // namespace

CellNeeds needs_of(const workflow::JobBody& body, const plan::Cell& cell, expr::Object contexts) {
    return NeedsFinder(body, cell, std::move(contexts)).find();
}

}  // namespace ciorch::cli
