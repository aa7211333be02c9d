// Which matrix values separate failing cells from passing ones. The member names are the public JSON.
#pragma once

#include <optional>

#include <boost/describe.hpp>

#include "ciorch/workflow/template.hpp"

namespace ciorch::report {

/// Holds for a cell that has one of the values.
struct AxisTest {
    std::string axis;
    Strings values;
};
BOOST_DESCRIBE_STRUCT(AxisTest, (), (axis, values))

/// Holds for a cell when all tests of any one entry do.
using Separator = std::vector<std::vector<AxisTest>>;

enum class Finding : std::uint8_t {
    /// One condition is the shortest.
    found,
    several,
    /// No cell has passed.
    everywhere,
    none,
};
BOOST_DESCRIBE_ENUM(Finding, found, several, everywhere, none)

struct Attribution {
    std::string job;
    /// Unset for the job as a whole.
    std::optional<std::string> test;
    Finding finding = Finding::none;
    /// Each holds for all cells that failed, and for none that passed.
    std::vector<Separator> conditions;
    std::size_t failed = 0;
    std::size_t passed = 0;
    std::size_t unknown = 0;
    /// Such as "fails in all 4 cells with torch=2.0 and python=3.8, passes in the other 13".
    std::string text;
};
BOOST_DESCRIBE_STRUCT(Attribution, (), (job, test, finding, conditions, failed, passed, unknown, text))

/// The cells of one job. A condition is as long as the values that it names: at most 4, on at most 3 axes in an entry.
/// It has several entries only where that is shorter than one. An entry with several axes must then hold for 2 failed
/// cells or more, since naming isolated failures one by one explains nothing.
class Attributor {
public:
    explicit Attributor(const std::vector<const workflow::Pairs*>& cells);

    /// `outcomes` has a letter of TestOutcome for each cell, or any other for one that is unknown. At least one has
    /// failed. It leaves `job` and `test` empty.
    Attribution attribute(std::string_view outcomes) const;

private:
    /// One value of one axis.
    struct Literal {
        /// An index into `axes_`.
        std::size_t axis = 0;
        std::string value;
        std::vector<std::size_t> cells;
    };
    class Search;

    Strings axes_;
    /// Sorted by axis, and then as the matrix lists them.
    std::vector<Literal> literals_;
    /// Sorted indices into `literals_`.
    std::vector<std::vector<std::size_t>> literals_of_cell_;
};

}  // namespace ciorch::report
