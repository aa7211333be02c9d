#include "backends.hpp"

#include <algorithm>

#include "ciorch/os/platform.hpp"

namespace ciorch::pool {

std::unique_ptr<PoolBackend> make_backend(const Settings& settings, const Identity& identity) {
    return std::visit([&](const auto& own) { return make_backend(own, identity); }, settings.driver);
}

StringMap backend_variables() {
    StringMap variables = os::environment_variables();
    std::erase_if(variables, [](const auto& each) { return each.first.starts_with("CIORCH_"); });
    return variables;
}

os::Captured run_backend_command(const os::Command& command, std::string_view input) {
    constexpr Duration limit = std::chrono::minutes(2);
    os::Captured done = os::capture(command, input, limit);
    if (done.status.signal != 0) throw Outage("{} has not answered: {}", command.argv.at(0), done.status.describe());
    return done;
}

std::string describe_failure(std::string_view program, const os::ExitStatus& status, const std::string& said) {
    return trim(said).empty() ? fmt::format("{} has ended with {}", program, status.describe()) : said;
}

bool contains_any(std::string_view message, std::initializer_list<std::string_view> signs) {
    return std::ranges::any_of(signs, [&](std::string_view sign) { return message.contains(sign); });
}

}  // namespace ciorch::pool
