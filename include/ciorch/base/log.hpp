#pragma once

// The log of a server or an agent, on the standard error. It is for any thread, and silent until start().

#include <cstdint>
#include <string_view>

#include <boost/describe.hpp>
#include <fmt/core.h>

namespace ciorch::log {

enum class Level : std::uint8_t { debug, info, warning, error };
BOOST_DESCRIBE_ENUM(Level, debug, info, warning, error)

enum class Format : std::uint8_t { text, json };
BOOST_DESCRIBE_ENUM(Format, text, json)

struct Options {
    /// The lowest that is written.
    Level level = Level::info;
    Format format = Format::text;
};

/// Call it before any other thread starts.
void start(Options options);
/// A message is always one line.
void write(Level level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ciorch::log
