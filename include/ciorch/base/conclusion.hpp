#pragma once

#include <cstdint>
#include <string_view>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>

namespace ciorch {

/// How a step, cell, job or run ended. `not_run` means that no machine could take it.
enum class Conclusion : std::uint8_t { success, failure, cancelled, skipped, not_run };
BOOST_DESCRIBE_ENUM(Conclusion, success, failure, cancelled, skipped, not_run)

enum class Status : std::uint8_t { queued, in_progress, completed };
BOOST_DESCRIBE_ENUM(Status, queued, in_progress, completed)

template <class Enum>
std::string_view name_of(Enum value) {
    return boost::describe::enum_to_string(value, "");
}

/// The conclusion of a whole from those of two parts: failure, then cancelled, not_run, success and skipped.
constexpr Conclusion combine(Conclusion a, Conclusion b) {
    for (const Conclusion worst :
         {Conclusion::failure, Conclusion::cancelled, Conclusion::not_run, Conclusion::success}) {
        if (a == worst || b == worst) return worst;
    }
    return Conclusion::skipped;
}

}  // namespace ciorch
