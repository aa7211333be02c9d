#include "ciorch/os/cpu_model.hpp"

#include "ciorch/os/system.hpp"

namespace ciorch::os {

std::string cpu_model() {
    constexpr std::size_t first_processor = 4096;
    for (const std::string& line : nonblank_lines(read_file("/proc/cpuinfo", first_processor).value_or(""))) {
        std::string value(trim(std::string_view(line).substr(line.find(':') + 1)));
        if (line.starts_with("model name")) return value;
        if (line.starts_with("CPU part")) return fmt::format("{} part {}", architecture(), value);
    }
    return architecture();
}

}  // namespace ciorch::os
