#include "ciorch/workflow/resources.hpp"

#include <cmath>

#include "ciorch/base/units.hpp"

namespace ciorch::workflow {
namespace {

Result<bool> parse_switch(const std::string& text) {
    if (text != "true" && text != "false") return failed("'{}' is neither true nor false", text);
    return text == "true";
}

Result<int> parse_whole_number(std::string_view key, const expr::Value& value, int lowest, int highest) {
    if (!value.is_scalar()) return failed("'{}' must be a whole number, not {}", key, describe(value.kind()));
    const double number = value.to_number();
    if (value.kind() == expr::Value::Kind::boolean || number != std::floor(number))
        return failed("'{}' must be a whole number, not '{}'", key, value.to_string());
    if (number < lowest || number > highest)
        return failed("'{}' must be from {} to {}, not {}", key, lowest, highest, value.to_string());
    return static_cast<int>(number);
}

}  // namespace

Result<std::uint64_t> parse_memory(std::string_view text) {
    const auto bytes = parse_size(text);
    if (bytes && *bytes > 0 && *bytes < (1U << 20U)) return failed("'{}' is less than 1M; write it like 32G", text);
    return bytes;
}

void set_resource(Resources& resources, const std::string& key, const expr::Value& value) {
    const std::string text = value.to_string();
    const auto assign = [&](auto& member, const auto& parsed) {
        if (text.empty()) return;
        if (!parsed) throw Error("in 'resources.{}': {}", key, parsed.error());
        member = *parsed;
    };
    if (key == "gpus" || key == "cpus") {
        assign(key == "gpus" ? resources.gpus : resources.cpus, parse_count(text));
    } else if (key == "gpu-memory" || key == "memory") {
        assign(key == "memory" ? resources.memory : resources.gpu_memory, parse_memory(text));
    } else if (key == "numa" || key == "exclusive") {
        assign(key == "numa" ? resources.numa : resources.exclusive, parse_switch(text));
    } else {
        throw Error("unknown key '{}' in 'resources'{}", key,
                    suggest(key, {"gpus", "gpu-memory", "cpus", "memory", "numa", "exclusive"}));
    }
}

Result<int> parse_priority(const expr::Value& value) {
    constexpr int highest = 1'000'000'000;
    return parse_whole_number("priority", value, -highest, highest);
}

Result<int> parse_retry(const expr::Value& value) {
    constexpr int most_retries = 10;
    return parse_whole_number("retry", value, 0, most_retries);
}

}  // namespace ciorch::workflow
