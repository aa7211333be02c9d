#pragma once

#include "ciorch/protocol/supplies.hpp"
#include "ciorch/report/reference.hpp"
#include "ciorch/store/records.hpp"

namespace ciorch::store {

/// The reports of one run's cells, a file for each attempt and kind. All of it throws Error.
class Reports {
public:
    Reports(const Home& home, RunId run) : folder_(home.run(run) / "reports") {}

    void save(const std::string& cell, int attempt, protocol::ReportKind kind, int file) const;
    /// Takes over those of a cell that keeps its result.
    void inherit(const Reports& earlier, const CellRecord& cell) const;

    /// As report::pack_tests() has made them.
    std::string tests(const std::string& cell, int attempt) const;
    /// With `cell`, `job` and `axes` from the record.
    std::vector<report::Table> tables(const CellRecord& cell) const;
    os::Fd page(const CellRecord& cell) const;

    /// What the cell's table of that name is compared with.
    void save_reference(const std::string& cell, const report::Reference& reference) const;
    /// Unset when it had no baseline.
    std::optional<report::Reference> reference(const std::string& cell, const std::string& table) const;

private:
    Path file_of(const std::string& cell, int attempt, protocol::ReportKind kind) const;
    Path reference_file(const std::string& cell, const std::string& table) const;

    Path folder_;
};

}  // namespace ciorch::store
