#include "conda_configuration.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/environment/conda.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/protocol/conda_spec.hpp"

namespace ciorch::environment {
namespace {

/// Where `conda config --system` writes; empty for micromamba, which belongs to none.
Path installation_of_tool() {
    const auto tool = find_conda_tool();
    if (!tool || tool->filename() == "micromamba") return {};
    const Path root = os::weakly_canonical(*tool).parent_path().parent_path();
    return os::is_folder(root / "conda-meta") ? root : Path();
}

/// Miniconda's installer names Anaconda's channels, which nobody has chosen, and whose terms must be accepted first.
bool is_installers_choice(std::string_view text) {
    return text.contains("repo.anaconda.com") || has_word(text, "defaults");
}

}  // namespace

StringMap conda_variables() {
    StringMap variables = os::environment_variables();
    std::erase_if(variables, [](const auto& variable) {
        const std::string& name = variable.first;
        const bool is_activation =
            name.starts_with("CONDA_PREFIX") || name.starts_with("CONDA_BACKUP") || name.ends_with("_EXE") ||
            contains({"CONDA", "CONDA_DEFAULT_ENV", "CONDA_SHLVL", "CONDA_PROMPT_MODIFIER"}, name);
        return is_activation || !(name.starts_with("CONDA") || name.starts_with("MAMBA") || name == "XDG_CONFIG_HOME" ||
                                  name == "NETRC");
    });
    return variables;
}

bool names_channels_in(std::string_view text) {
    return std::ranges::any_of(split(decode_text_file(text), '\n'),
                               [](const auto& line) { return line.starts_with("channels:") && !line.contains("[]"); });
}

CondaConfiguration CondaConfiguration::read() {
    const StringMap variables = conda_variables();
    CondaConfiguration configuration{.names_channels = !value_of(variables, "CONDA_CHANNELS").empty()};
    for (const auto& [name, value] : variables) configuration.text += fmt::format("{}={}\n", name, value);
    configuration.sets_certificates = protocol::sets_certificates_in(configuration.text);
    const Path installation = installation_of_tool();
    for (const Path& file : protocol::condarc_files(os::home_folder(), variables, installation)) {
        const std::string text = os::read_file(file).value_or("");
        if (!text.empty()) configuration.files.push_back(file);
        configuration.text += text;
        configuration.sets_certificates = configuration.sets_certificates || protocol::sets_certificates_in(text);
        if (file == installation / ".condarc" && is_installers_choice(text)) continue;
        configuration.names_channels = configuration.names_channels || names_channels_in(text);
    }
    return configuration;
}

std::vector<Path> CondaConfiguration::local_channels() const {
    Strings locations = split(os::environment_variable("CONDA_CHANNELS"), ',');
    for (const Path& file : files) {
        try {
            append(locations, protocol::locations_in({.settings = os::read_file(file).value_or("")}));
        } catch (const Error&) {
            continue;  // the tool says what is wrong with it
        }
    }
    std::vector<Path> folders;
    for (const auto& location : locations) {
        if (const auto path = protocol::local_path_of(location))
            folders.push_back(location.starts_with("~/") ? os::home_folder() / location.substr(2) : *path);
    }
    return folders;
}

}  // namespace ciorch::environment
