// What one element of a JUnit report says, in the dialects of the tools that write them.
#pragma once

#include <pugixml.hpp>

#include "ciorch/report/junit.hpp"

namespace ciorch::report {

/// From a `testcase`, or from a suite for what it holds outside its tests. Leaves the name empty.
TestResult read_outcome(pugi::xml_node element);

/// For a failure that shows only in the counts of `suite`. Leaves the name empty.
TestResult unlisted_failure(pugi::xml_node suite);

/// May be the same for several tests.
std::string name_of_case(pugi::xml_node testcase, std::string_view suite);

/// For what has failed in `suite` but in none of its tests.
std::string name_outside_tests(std::string_view suite);

}  // namespace ciorch::report
