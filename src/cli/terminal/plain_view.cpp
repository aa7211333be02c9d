#include "log_printer.hpp"
#include "summary.hpp"
#include "view.hpp"

namespace ciorch::cli {
namespace {

class PlainView : public View {
public:
    void cell_changed(const std::string& name, const store::CellRecord& cell) override {
        if (cell.status != Status::completed) return;
        const std::string time = time_taken(cell);
        cell_wrote(
            name, cell,
            fmt::format(
                "{}{}{}\n", paint(colour_of(cell.conclusion), state_of(cell)), time.empty() ? "" : " after " + time,
                cell.reason.empty()
                    ? ""
                    : ": " + printable(cell.left_out ? replace_all(cell.reason, "left out: ", "") : cell.reason)));
    }

    void cell_wrote(const std::string& name, const store::CellRecord& cell, std::string_view text) override {
        printer_.write(&cell, paint(Colour::dim, "[" + printable(name) + "]") + " ", text);
    }

    void make_way() override { printer_.finish(); }

private:
    LogPrinter printer_;
};

}  // namespace

std::unique_ptr<View> make_plain_view() {
    return std::make_unique<PlainView>();
}

}  // namespace ciorch::cli
