#include "ciorch/os/platform.hpp"
#include "ciorch/settings/table.hpp"

#include "support/project.hpp"

namespace ciorch::test {
namespace {

std::string as_code(std::string_view text) {
    return text.empty() ? "" : fmt::format("`{}`", replace_all(text, "|", "\\|"));
}

std::string what_a_repository_may(const settings::Setting& setting) {
    if (setting.narrowing == settings::Narrowing::lower) return "lower it";
    if (setting.narrowing == settings::Narrowing::add) return "add to it";
    return setting.strict_value.empty() ? "" : "say " + as_code(setting.strict_value);
}

std::string reference_table(settings::Scope scope) {
    std::string text = "| Key | Flag | Variable | Default | Meaning | A repository may |\n|---|---|---|---|---|---|\n";
    settings::Values unused;
    for (const settings::Setting& setting : settings::table(unused)) {
        if (setting.scope != scope) continue;
        text += fmt::format("| {} | {} | {} | {} | {} | {} |\n", as_code(setting.key()),
                            as_code(trim(fmt::format("--{} {}", setting.name, setting.form))),
                            as_code(setting.variable), as_code(setting.default_value),
                            replace_all(setting.help, "*", "\\*"), what_a_repository_may(setting));
    }
    return text;
}

}  // namespace

// With CIORCH_UPDATE_DOCS=1 it writes the tables.
TEST_CASE("the reference page of the settings is what their table says") {
    const Path file = Path(CIORCH_SOURCE_DIR) / "docs/settings.md";
    const std::string page = value_or_throw(os::read_file(file));
    std::string expected = page;
    std::size_t start = 0;
    for (const auto scope : {settings::Scope::machine, settings::Scope::job, settings::Scope::run}) {
        start = expected.find("| Key | Flag |", start + 1);
        REQUIRE(start != std::string::npos);
        const std::size_t end = std::min(expected.find("\n\n", start), expected.size() - 1);
        expected.replace(start, end + 1 - start, reference_table(scope));
    }
    if (os::environment_variable("CIORCH_UPDATE_DOCS").empty()) {
        CHECK(page == expected);
    } else {
        os::write_file(file, expected);
    }
}

}  // namespace ciorch::test
