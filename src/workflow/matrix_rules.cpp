#include "ciorch/workflow/matrix_rules.hpp"

#include "ciorch/workflow/template.hpp"

namespace ciorch::workflow {
namespace {

class MatrixChecker {
public:
    MatrixChecker(const expr::Value& matrix, bool evaluated) : matrix_(matrix), evaluated_(evaluated) {}

    std::vector<MatrixProblem> run(bool is_reduced) {
        if (!has_kind(matrix_, expr::Value::Kind::object, "", "the matrix")) return problems_;
        double combinations = 1;
        for (const auto& [key, values] : matrix_.members()) {
            open_ended_ = open_ended_ || is_pending(key);
            if (!is_axis(key) || is_pending(key)) continue;
            axes_.push_back(key);
            if (!has_kind(values, expr::Value::Kind::array, key, fmt::format("matrix axis '{}'", key))) continue;
            if (values.items().empty()) problems_.push_back({key, fmt::format("matrix axis '{}' has no values", key)});
            combinations *= static_cast<double>(values.items().size());
        }
        check_rows("include");
        check_rows("exclude");
        const expr::Value& include = matrix_["include"];
        if (axes_.empty() && !open_ended_ && include.items().empty() && !is_pending(include.string())) {
            problems_.push_back({"", "the matrix has no axis and no 'include' row"});
        }
        if (combinations > most_combinations) {
            problems_.push_back({"", fmt::format("the matrix has {:.0f} combinations, over the limit of {}",
                                                 combinations, most_combinations)});
        } else if (combinations > most_cells && matrix_["exclude"].is_null() && !is_reduced) {
            problems_.push_back(
                {"", fmt::format("the matrix has {:.0f} cells, over the limit of {} a run", combinations, most_cells)});
        }
        return problems_;
    }

private:
    bool is_pending(std::string_view text) const { return !evaluated_ && has_expression(text); }

    /// Before evaluation a wrong kind is the shape check's to report.
    bool has_kind(const expr::Value& value, expr::Value::Kind kind, const std::string& key, std::string_view what) {
        if (value.kind() != kind && evaluated_) {
            problems_.push_back(
                {key, fmt::format("{} must be {}, not {}{}", what, describe(kind), describe(value.kind()),
                                  value.is_string() ? "; JSON text needs fromJSON()" : "")});
        }
        return value.kind() == kind;
    }

    void check_rows(const std::string& key) {
        const expr::Value* rows = matrix_.members().find(key);
        if (rows == nullptr || !has_kind(*rows, expr::Value::Kind::array, key, "'" + key + "'")) return;
        for (const expr::Value& row : rows->items()) {
            if (!has_kind(row, expr::Value::Kind::object, key, "a row of '" + key + "'")) continue;
            if (row.members().empty()) problems_.push_back({key, "a row of '" + key + "' is empty"});
            if (key != "exclude" || open_ended_) continue;
            for (const auto& [name, value] : row.members()) {
                if (is_pending(name) || (is_axis(name) && matrix_.members().find(name) != nullptr)) continue;
                problems_.push_back(
                    {key, fmt::format("'exclude' names '{}', which is not an axis{}", name, suggest(name, axes_))});
            }
        }
    }

    const expr::Value& matrix_;
    bool evaluated_;
    /// Whether an expression may add axes.
    bool open_ended_ = false;
    Strings axes_;
    std::vector<MatrixProblem> problems_;
};

}  // namespace

bool is_axis(std::string_view key) {
    return !equals_ignoring_case(key, "include") && !equals_ignoring_case(key, "exclude");
}

std::vector<MatrixProblem> check_matrix(const expr::Value& matrix, bool evaluated, bool is_reduced) {
    return MatrixChecker(matrix, evaluated).run(is_reduced);
}

}  // namespace ciorch::workflow
