#pragma once

#include <map>

#include "ciorch/coordinator/launch.hpp"

namespace ciorch::coordinator {

/// A run that is in the store, with all that the coordinator would else have to read from there.
struct OpenedRun {
    Launch launch;
    store::RunRecord record;
    /// Keeps a local run alive.
    store::BlobStore::Lock claim;
    /// Whether its jobs will find their notes. If not, the first save writes them.
    bool has_notes = false;
    std::vector<store::CellHistory> histories;

    /// Of an adopted run: its cells, and by serial how far the log of each unfinished one was written.
    std::vector<store::CellRecord> cells;
    std::map<std::size_t, std::uint64_t> log_sizes;

    /// Of the earlier attempt, by key: the cells that need not run again, and CellRecord::environments of all.
    std::map<std::string, store::CellRecord> keepable;
    std::map<std::string, StringMap> environments;
    Strings warnings;
};

/// Records a new run, or reads the one that the launch adopts. It blocks, so a server calls it outside of the
/// coordinator's loop. Throws Error.
OpenedRun open_run(store::RunStore& store, Launch launch);

}  // namespace ciorch::coordinator
