// A repository's workflows: what they take, and how they last went.

#include <algorithm>

#include "ciorch/workflow/load.hpp"

#include "routes.hpp"
#include "targets.hpp"

namespace ciorch::server {
namespace {

/// Null for a workflow that cannot be dispatched.
expr::Value dispatch_inputs_of(const workflow::Workflow* workflow) {
    const workflow::Trigger* trigger = workflow == nullptr ? nullptr : workflow->trigger("workflow_dispatch");
    if (trigger == nullptr) return {};
    expr::Array inputs;
    for (const workflow::Parameter& input : trigger->inputs) {
        inputs.emplace_back(expr::Object{{"name", input.name.text},
                                         {"description", input.description},
                                         {"type", name_of(input.type)},
                                         {"required", input.required},
                                         {"default", input.default_value.source.to_string()},
                                         {"options", expr::encode(input.options)}});
    }
    return inputs;
}

/// `textLength` makes the words fit in whatever font the reader has.
std::string draw_badge(std::string_view label, std::string_view word, std::string_view colour) {
    const std::string shown = abbreviate(printable(label), 40);
    const auto width_of = [](std::string_view text) {
        int width = 12;
        for (const char c : text) {
            const bool continues_character = static_cast<unsigned char>(c) >> 6U == 2;
            if (!continues_character) width += std::string_view(" .fIijlrt").contains(c) ? 4 : 7;
        }
        return width;
    };
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{total}" height="20" role="img">)"
        R"(<title>{label}: {word}</title><clipPath id="r"><rect width="{total}" height="20" rx="4"/></clipPath>)"
        R"svg(<g clip-path="url(#r)"><rect width="{total}" height="20" fill="{colour}"/>)svg"
        R"(<rect width="{left}" height="20" fill="#434654"/></g>)"
        R"(<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">)"
        R"(<text x="6" y="14" textLength="{label_width}" lengthAdjust="spacingAndGlyphs">{label}</text>)"
        R"(<text x="{word_x}" y="14" textLength="{word_width}" lengthAdjust="spacingAndGlyphs">{word}</text></g></svg>)",
        fmt::arg("label", replace_all(replace_all(replace_all(shown, "&", "&amp;"), "<", "&lt;"), ">", "&gt;")),
        fmt::arg("word", word), fmt::arg("colour", colour), fmt::arg("left", width_of(shown)),
        fmt::arg("total", width_of(shown) + width_of(word)), fmt::arg("label_width", width_of(shown) - 12),
        fmt::arg("word_x", width_of(shown) + 6), fmt::arg("word_width", width_of(word) - 12));
}

}  // namespace

net::Response list_workflows(const Api& api, const Call& call) {
    const Repository repository = api.catalog.repository(call.repository_name());
    const git::Repository mirror = api.catalog.mirror_of(repository);
    if (!os::exists(mirror.objects())) throw net::Refusal(409, "{} has not been fetched yet", repository.name);
    const StringMap refs = mirror.refs();
    const std::string name = call.query("ref").empty() ? mirror.default_branch() : call.query("ref");
    const Strings meanings{name, "refs/heads/" + name, "refs/tags/" + name};
    const auto ref = std::ranges::find_if(meanings, [&](const auto& each) { return refs.contains(each); });
    const auto contents = ref == meanings.end() ? std::nullopt : read_workflows(mirror, *ref);
    if (!contents) throw net::Refusal(404, "the repository has no branch or tag '{}'", printable(name));

    expr::Array workflows;
    for (const auto& [path, bytes] : contents->files) {
        const auto loaded = workflow::load_workflow(path, bytes);
        workflows.emplace_back(expr::Object{{"path", path},
                                            {"name", loaded.workflow ? loaded.workflow->name : ""},
                                            {"problem", loaded.workflow ? expr::Value() : loaded.render_diagnostics()},
                                            {"inputs", dispatch_inputs_of(loaded.workflow.get())}});
    }
    expr::Array names;
    for (const auto& [each, commit] : refs) names.emplace_back(each);
    return json_response(expr::Object{{"ref", *ref}, {"refs", std::move(names)}, {"workflows", std::move(workflows)}});
}

net::Response show_badge(const Api& api, const Call& call) {
    check_readable(api, call, call.repository_name());
    const Repository repository = api.catalog.repository(call.repository_name());
    const std::string workflow = call.query("workflow");
    const std::string branch = call.query("branch");
    const auto found = api.live().history.runs(
        {.limit = 1,
         .repositories = Strings{repository.name},
         .shows_trees = false,
         .workflow = workflow,
         .refs = {branch.empty() ? "refs/heads/" + api.catalog.mirror_of(repository).default_branch() : branch},
         .results = {"success", "failure", "not_run"}});
    net::Response response{.headers = {{"Content-Type", "image/svg+xml"}}};
    if (found.empty()) {
        response.body = draw_badge(workflow.empty() ? "ciorch" : workflow, "no runs", "#6e7385");
    } else {
        const store::RunRecord& run = found.front();
        const std::string label = run.workflow == run.path ? Path(run.path).filename().native() : run.workflow;
        response.body = run.conclusion == Conclusion::success ? draw_badge(label, "passing", "#15803d")
                                                              : draw_badge(label, "failing", "#d42a37");
    }
    return response;
}

}  // namespace ciorch::server
