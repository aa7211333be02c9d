#include "ciorch/base/log.hpp"

#include <array>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "ciorch/base/json.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::log {
namespace {

/// Never freed, since a thread may still write while the process ends.
spdlog::logger* logger = nullptr;
Format chosen_format = Format::text;

spdlog::level::level_enum spdlog_level(Level level) {
    using namespace spdlog::level;
    return std::array{spdlog::level::debug, spdlog::level::info, warn, err}.at(static_cast<std::size_t>(level));
}

}  // namespace

void start(Options options) {
    chosen_format = options.format;
    logger = new spdlog::logger("ciorch", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_level(spdlog_level(options.level));
    logger->set_pattern(options.format == Format::json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                                                       : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                        spdlog::pattern_time_type::utc);
}

void write(Level level, std::string_view message) {
    if (logger == nullptr || !logger->should_log(spdlog_level(level))) return;
    const std::string line = chosen_format == Format::json ? json::dump(message) : printable(message);
    logger->log(spdlog_level(level), spdlog::string_view_t(line));
}

}  // namespace ciorch::log
