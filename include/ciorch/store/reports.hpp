#pragma once

#include "ciorch/protocol/job_storage.hpp"
#include "ciorch/report/reference.hpp"
#include "ciorch/store/blob_store.hpp"
#include "ciorch/store/records.hpp"

namespace ciorch::store {

/// The reports of one run's cells, a blob for each attempt and kind. All of it throws Error.
class Reports {
public:
    Reports(BlobStore& blobs, RunId run) : blobs_(blobs), prefix_(run_key(run) + "/reports") {}

    void save(const std::string& cell, int attempt, protocol::ReportKind kind, int file) const;
    /// Takes over those of a cell that keeps its result.
    void inherit(const Reports& earlier, const CellRecord& cell) const;

    /// Makes those of a cell's last attempt the reports of `attempt` here.
    void reuse(const Reports& earlier, const CellRecord& cell, int attempt) const;

    std::optional<protocol::ReuseRecord> reuse_record(const CellRecord& cell) const;
    /// As report::pack_tests() has made them.
    std::string tests(const std::string& cell, int attempt) const;
    /// Those of the last attempt, and those of the attempts with failed tests before it, with all shards'.
    std::string last_tests(const CellRecord& cell) const;
    std::string earlier_tests(const CellRecord& cell) const;
    /// Of a shard; unset when it has recorded none.
    std::optional<std::string> durations(const CellRecord& cell) const;
    /// With `cell`, `job` and `axes` from the record.
    std::vector<report::Table> tables(const CellRecord& cell) const;
    /// An HTML file, or a folder as archive::pack() has made it.
    os::Fd page(const CellRecord& cell) const;

    /// What the cell's table of that name is compared with.
    void save_reference(const std::string& cell, const report::Reference& reference) const;
    /// Unset when it had no baseline.
    std::optional<report::Reference> reference(const std::string& cell, const std::string& table) const;

private:
    void replace(const std::string& key, const BlobStore::Draft& draft) const;
    std::string key_of(const std::string& cell, int attempt, protocol::ReportKind kind) const;
    std::string reference_key(const std::string& cell, const std::string& table) const;

    BlobStore& blobs_;
    std::string prefix_;
};

}  // namespace ciorch::store
