#pragma once

#include <expected>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace ciorch {

/// The outcome of reading input that may be wrong, where the caller decides what that means.
template <class T>
using Result = std::expected<T, std::string>;

template <class... Args>
std::unexpected<std::string> failed(fmt::format_string<Args...> format, Args&&... args) {
    return std::unexpected(fmt::format(format, std::forward<Args>(args)...));
}

/// Abandons the current unit of work with a message for the user. The runner catches it per step, the planner and the
/// worker per job, and `main` per command.
class Error : public std::runtime_error {
public:
    template <class... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Trying again later may help, as after an outage, a time limit, a full disk or a busy database. Any other Error is
/// final.
class TemporaryError : public Error {
public:
    using Error::Error;
};

template <class T>
T value_or_throw(Result<T> result) {
    if (!result) throw Error("{}", result.error());
    return std::move(*result);
}

}  // namespace ciorch
