#include <algorithm>

#include "ciorch/expr/json.hpp"

#include "../running/choice.hpp"
#include "../settings/run_settings.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

using ciorch::plan::Cell;
using ciorch::plan::PreviewJob;

std::string remark_on(const PreviewJob& job, const Cell& cell) {
    if (cell.verdict && cell.verdict->is_left_out) return cell.verdict->reason;
    if (cell.verdict)
        return fmt::format("{}: {}", cell.verdict->conclusion == Conclusion::skipped ? "skipped" : "error",
                           cell.verdict->reason);
    if (job.deferred) return "deferred: its cells are known only in a run";
    return job.open_condition.empty() ? "" : "if: " + job.open_condition;
}

/// Each is printed at once, since all of them together can be large.
void print_entries(const Choice& choice, bool& is_first) {
    for (const PreviewJob& job : choice.preview) {
        const expr::Value sample =
            job.sample ? expr::Object{{"cells", job.sample->cells}, {"total", job.sample->total}} : expr::Value();
        for (std::size_t index = 0; index < job.cells.size(); ++index) {
            const Cell& cell = job.cells[index];
            expr::Array needs;
            for (const plan::KeyList& keys : job.needed_cells[index])
                needs.insert(needs.end(), keys->begin(), keys->end());
            const std::string entry =
                expr::to_json(expr::Object{{"id", job.id},
                                           {"cell", cell.key},
                                           {"name", cell.name},
                                           {"matrix", cell.matrix.members()},
                                           {"runs_on", expr::Array(cell.runs_on.begin(), cell.runs_on.end())},
                                           {"needs", std::move(needs)},
                                           {"sample", sample},
                                           {"deferred", job.deferred},
                                           {"skipped", cell.verdict && cell.verdict->conclusion == Conclusion::skipped},
                                           {"left_out", cell.verdict && cell.verdict->is_left_out},
                                           {"reason", cell.verdict ? expr::Value(cell.verdict->reason) : expr::Value()},
                                           {"workflow", choice.path}},
                              expr::JsonStyle::indented);
            print((std::exchange(is_first, false) ? "\n    " : ",\n    ") + replace_all(entry, "\n", "\n    "));
        }
    }
}

std::string as_text(const Choice& choice) {
    std::size_t count = 0;
    std::string text;
    for (const PreviewJob& job : choice.preview) {
        Strings needs;
        for (const std::size_t need : job.needs) {
            if (!contains(needs, choice.preview[need].id)) needs.push_back(choice.preview[need].id);
        }
        text += paint(Colour::bold, job.id) + (needs.empty() ? "" : "  (needs " + join(needs, ", ") + ")");
        text += job.sample
                    ? fmt::format("  (a pairwise sample: {} of {} cells)\n", job.sample->cells, job.sample->total)
                    : "\n";
        std::vector<TableRow> rows;
        rows.reserve(job.cells.size());
        for (const Cell& cell : job.cells) {
            rows.push_back({{cell.key, join(cell.runs_on, ", "), remark_on(job, cell)}});
            if (!cell.verdict && !job.deferred && cell.shard.index <= 1) ++count;
        }
        text += format_table(rows, "  ");
    }
    const auto deferred = static_cast<std::size_t>(std::ranges::count_if(choice.preview, &PreviewJob::deferred));
    return fmt::format("{} on {}: {}{}\n\n{}", choice.path, choice.event, count_of(count, "cell"),
                       deferred == 0 ? "" : " and " + count_of(deferred, "deferred job"), text);
}

std::string mermaid_label(std::string_view text) {
    std::string label = "[\"";
    for (const char c : printable(text))
        label += std::string_view("\"#&<>`").contains(c) ? fmt::format("#{};", int{c}) : std::string(1, c);
    return label + "\"]";
}

/// A job with several cells is a box around them, so that edges stay as few as `needs`.
std::string as_mermaid(const Choice& choice, std::size_t number) {
    std::string text;
    for (std::size_t index = 0; index < choice.preview.size(); ++index) {
        const PreviewJob& job = choice.preview[index];
        const std::string node = fmt::format("w{}j{}", number, index);
        const auto label_of = [&](const Cell& cell) {
            const std::string remark = remark_on(job, cell);
            return mermaid_label(
                remark.empty() ? cell.name : fmt::format("{} ({})", cell.name, remark.substr(0, remark.find(':'))));
        };
        if (job.cells.size() == 1) {
            text += fmt::format("  {}{}\n", node, label_of(job.cells.front()));
        } else {
            text += fmt::format("  subgraph {}{}\n", node, mermaid_label(job.sample ? job.id + " (a sample)" : job.id));
            for (const Cell& cell : job.cells) {
                const std::string shard = cell.shard.is_set() ? fmt::format("s{}", cell.shard.index) : "";
                text += fmt::format("    {}c{}{}{}\n", node, cell.index, shard, label_of(cell));
            }
            text += "  end\n";
        }
        for (const std::size_t need : job.needs) text += fmt::format("  w{}j{} --> {}\n", number, need, node);
    }
    return text;
}

bool has_error(const Choice& choice) {
    return std::ranges::any_of(choice.preview, [](const PreviewJob& job) {
        return std::ranges::any_of(job.cells, [](const Cell& cell) {
            return cell.verdict && cell.verdict->conclusion == Conclusion::failure;
        });
    });
}

}  // namespace

void show_plan(const PlanOptions& options) {
    const auto tree = git::WorkingTree::find(os::current_path());
    const settings::Values values = resolve_settings(options.selection, options.settings);
    const LocalEvent event(tree, options.selection, values.github_url);
    const auto choices =
        choose_workflows(load_workflow_files(options.selection.files, tree.root), tree, event, options.selection,
                         values.skip_platforms, [](const workflow::Origin&) { return std::nullopt; });
    bool has_no_entry = true;
    if (options.json) print("{\n  \"jobs\": [");
    if (options.mermaid) print("flowchart LR\n");
    for (std::size_t i = 0; i < choices.size(); ++i) {
        if (options.json) {
            print_entries(choices[i], has_no_entry);
        } else {
            print(options.mermaid ? as_mermaid(choices[i], i) : (i == 0 ? "" : "\n") + as_text(choices[i]));
        }
    }
    if (options.json) print(has_no_entry ? "]\n}\n" : "\n  ]\n}\n");
    if (std::ranges::any_of(choices, has_error)) throw Error("some jobs cannot be planned, and would fail");
}

}  // namespace ciorch::cli
