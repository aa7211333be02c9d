#include "drivers.hpp"

#include "ciorch/os/system.hpp"

namespace ciorch::pool {

std::unique_ptr<Driver> make_driver(const Settings& settings, const Identity& identity) {
    return std::visit([&](const auto& own) { return make_driver(own, identity); }, settings.driver);
}

StringMap engine_variables() {
    StringMap variables = os::environment_variables();
    std::erase_if(variables, [](const auto& each) { return each.first.starts_with("CIORCH_"); });
    return variables;
}

os::Captured ask_engine(const Strings& argv, std::string_view input) {
    constexpr Duration patience = std::chrono::minutes(2);
    os::Captured done = os::capture({argv, engine_variables()}, input, patience);
    if (done.status.signal != 0) throw Outage("{} has not answered: {}", argv.at(0), done.status.describe());
    return done;
}

}  // namespace ciorch::pool
