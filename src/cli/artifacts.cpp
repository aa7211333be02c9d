#include "ciorch/builtin/artifacts.hpp"

#include "ciorch/store/artifacts.hpp"

#include "commands.hpp"
#include "history.hpp"
#include "run_json.hpp"
#include "terminal.hpp"

namespace ciorch::cli {

int artifacts(const HistoryOptions& options) {
    store::Store store(store::Home::locate());
    const store::Artifacts stored(store.home(), find_run(store, options.run).id);
    expr::Array list;
    std::vector<TableRow> rows{{{"NAME", "SIZE", "EXPIRES", "CELL"}}};
    for (const protocol::Artifact& artifact : stored.list()) {
        if (!options.folder.empty()) {
            const os::Fd file = stored.open(artifact.id);
            if (!builtin::is_intact(artifact, file.get())) throw Error("the artifact '{}' is damaged", artifact.name);
            builtin::extract(artifact, file.get(), std::filesystem::absolute(options.folder) / artifact.name);
        }
        list.emplace_back(expr::Object{{"id", artifact.id},
                                       {"name", artifact.name},
                                       {"size", artifact.size},
                                       {"digest", "sha256:" + artifact.digest},
                                       {"cell", artifact.cell},
                                       {"created_at", time_to_json(artifact.created_at)},
                                       {"expires_at", time_to_json(artifact.expires_at)}});
        const std::string expiry = format_timestamp(artifact.expires_at);
        rows.push_back(
            {{artifact.name, format_size(artifact.size), expiry.substr(0, expiry.find('T')), artifact.cell}});
    }
    print(options.json ? json_text(list) : format_table(rows));
    return exit_code::success;
}

}  // namespace ciorch::cli
