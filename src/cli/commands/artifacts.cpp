#include "ciorch/builtin/artifacts.hpp"

#include "ciorch/store/run_json.hpp"

#include "../history/history_source.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {

void artifacts(const HistoryOptions& options) {
    const auto history = open_history(options.server);
    const store::RunId run = history->look_up(options.run).id;
    Json list = Json::array();
    std::vector<TableRow> rows{{{"NAME", "SIZE", "EXPIRES", "CELL"}}};
    for (const protocol::Artifact& stored : history->artifacts(run)) {
        const protocol::Artifact artifact = stored.masked();
        if (!options.folder.empty()) {
            const os::Fd file = history->open_artifact(run, artifact.id);
            if (!builtin::is_intact(artifact, file.get())) throw Error("the artifact '{}' is damaged", artifact.name);
            builtin::extract(artifact, file.get(), os::absolute(options.folder) / artifact.name);
        }
        list.emplace_back(store::artifact_to_json(artifact));
        const std::string expiry = format_timestamp(artifact.expires_at);
        rows.push_back(
            {{artifact.name, format_size(artifact.size), expiry.substr(0, expiry.find('T')), artifact.cell}});
    }
    print(options.json ? json_text(list) : format_table(rows));
}

}  // namespace ciorch::cli
