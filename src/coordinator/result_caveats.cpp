#include "result_caveats.hpp"

#include <algorithm>

namespace ciorch::coordinator {

Strings list_caveats(const store::RunRecord& run, std::span<const store::CellRecord> cells,
                     const report::Results& results) {
    Strings caveats;
    const auto add = [&](std::ptrdiff_t count, std::string_view noun, std::string_view rest) {
        if (count > 0)
            caveats.push_back(printable(fmt::format("{} {}", count_of(static_cast<std::size_t>(count), noun), rest)));
    };
    const auto cells_with = [&](std::optional<Conclusion> conclusion) {
        return std::ranges::count(cells, conclusion, &store::CellRecord::conclusion);
    };
    const auto allowed = std::ranges::count_if(cells, [](const store::CellRecord& cell) {
        return cell.conclusion == Conclusion::failure && cell.continue_on_error;
    });
    add(cells_with(Conclusion::failure) - allowed, "cell", "failed");
    add(allowed, "cell", "failed under continue-on-error");
    add(cells_with(Conclusion::cancelled), "cell", "got cancelled");
    add(cells_with(Conclusion::not_run) + std::ranges::count(cells, true, &store::CellRecord::left_out), "cell",
        "did not run");
    add(cells_with(std::nullopt), "cell", "did not end yet");
    add(std::ranges::count_if(cells, [](const store::CellRecord& cell) { return cell.reuse.run != 0; }), "cell",
        "got reused");
    add(std::ranges::count_if(cells, [](const store::CellRecord& cell) { return cell.resume.run != 0; }), "cell",
        "got resumed");
    std::size_t quarantined = 0;
    for (const store::CellRecord& cell : cells) quarantined += cell.reports ? cell.reports->quarantined : 0;
    add(static_cast<std::ptrdiff_t>(quarantined), "test", "failed in quarantine");
    for (const store::Sample& sample : run.samples)
        add(static_cast<std::ptrdiff_t>(sample.total - sample.cells), "cell",
            fmt::format("of '{}' fell outside its sample", sample.job));
    for (const report::MergedTable& table : results.tables) {
        const auto rows_with = [&](report::Change change) {
            return std::ranges::count(table.rows, change, &report::MergedRow::change);
        };
        add(rows_with(report::Change::worse), "row", fmt::format("of the table '{}' got worse", table.name));
        add(rows_with(report::Change::missing), "row", fmt::format("of the table '{}' went missing", table.name));
    }
    if (results.is_incomplete) caveats.emplace_back("a report cannot be read");
    return caveats;
}

}  // namespace ciorch::coordinator
