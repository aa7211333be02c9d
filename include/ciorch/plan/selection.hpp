#pragma once

#include <string>
#include <vector>

#include "ciorch/plan/matrix.hpp"
#include "ciorch/workflow/model.hpp"

namespace ciorch::plan {

/// A `--job` glob such as `call/test` names the job `call`, and within the workflow that this calls, the job `test`.
bool names_job(const std::string& glob, const workflow::Job& job);
/// What the globs ask of the workflow that the job calls; none for all of it.
Strings globs_inside(const workflow::Job& job, const Strings& globs);

/// For each job, whether one of the `--job` globs names it or a job that needs it; all when there are none. Throws
/// Error, listing the choices, for a glob that names nothing.
std::vector<bool> select_jobs(const workflow::Workflow& workflow, const Strings& globs);

/// The `--matrix KEY=GLOB` options of a run. Globs for one key are alternatives, and different keys must all hold.
class MatrixFilter {
public:
    /// Throws Error for a term without `=`.
    explicit MatrixFilter(const Strings& terms = {});

    /// Which of one job's combinations to run. Keys that the job does not have restrict nothing.
    std::vector<bool> choose(const std::vector<Combination>& combinations);
    bool empty() const { return terms_.empty(); }
    /// Those of its keys that any of the combinations has.
    std::set<std::string> keys_among(const std::vector<Combination>& combinations) const;

    /// Names a term that has chosen nothing so far, and the choices; empty when there is none.
    std::string unmatched_term() const;

private:
    struct Term {
        std::string key;
        std::string glob;
        bool chose = false;
        Strings seen_values;
    };

    bool accepts(const expr::Value& values, const std::vector<Term*>& relevant);

    std::vector<Term> terms_;
    Strings seen_keys_;
};

}  // namespace ciorch::plan
