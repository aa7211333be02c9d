#include "machine_files.hpp"

#include <algorithm>
#include <array>

#include "ciorch/base/encoding.hpp"
#include "ciorch/os/certificates.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::environment {
namespace {

constexpr std::array mirror_variables{
    "PIP_INDEX_URL",       "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "UV_INDEX_URL",       "UV_DEFAULT_INDEX",
    "npm_config_registry", "NPM_CONFIG_REGISTRY", "GOPROXY",          "RUSTUP_DIST_SERVER", "RUSTUP_UPDATE_ROOT"};

bool has_private_certificates(const HostSettings& settings) {
    return std::ranges::any_of(os::certificate_variables,
                               [&](const char* name) { return settings.variables.contains(name); }) ||
           !os::list_names("/usr/local/share/ca-certificates").empty() ||
           !os::list_names("/etc/pki/ca-trust/source/anchors").empty();
}

/// Of a file of `[section]` and `key = value` lines, the entries that are wanted, with their sections. An indented line
/// goes with the one before it.
std::string wanted_entries(const Path& file, const std::function<bool(std::string_view, std::string_view)>& is_wanted) {
    std::string kept;
    std::string section;
    bool has_heading = false;
    bool is_kept = false;
    for (const auto& line : split(replace_all(decode_text_file(os::read_file(file).value_or("")), "\r", ""), '\n')) {
        const std::string_view text = trim(line);
        if (text.starts_with('[')) {
            section = text;
            has_heading = is_kept = false;
            continue;
        }
        const bool goes_on = line.starts_with(' ') || line.starts_with('\t') || line.starts_with(']');
        if (!goes_on || (!is_kept && text.contains('=')))
            is_kept = is_wanted(section, trim(text.substr(0, text.find('='))));
        if (!is_kept || text.empty()) continue;
        if (!section.empty() && !std::exchange(has_heading, true)) kept += section + "\n";
        kept += line + "\n";
    }
    return kept;
}

bool chooses_for_pip(std::string_view /*section*/, std::string_view key) {
    return contains({"index-url", "extra-index-url", "trusted-host", "proxy"}, replace_all(key, "_", "-"));
}

bool chooses_for_npm(std::string_view /*section*/, std::string_view key) {
    return contains({"registry", "proxy", "https-proxy", "noproxy"}, key) || key.ends_with(":registry");
}

bool chooses_for_cargo(std::string_view section, std::string_view key) {
    return (section.starts_with("[source.") && contains({"registry", "replace-with"}, key)) ||
           (section.starts_with("[registries.") && key == "index") || (section == "[http]" && key == "proxy");
}

/// A URL may have a login, or conda's token.
bool may_have(const HostSettings& settings, std::string_view text) {
    return !text.empty() && (!settings.is_confined || std::ranges::none_of(nonblank_lines(text), [](const auto& line) {
        return line.find('@', line.find("://")) != std::string::npos || line.contains("/t/");
    }));
}

}  // namespace

std::map<Path, std::string> network_files(const HostSettings& settings) {
    std::string hosts = os::read_file("/etc/hosts").value_or("127.0.0.1 localhost\n");
    if (!has_word(hosts, os::host_name())) hosts += fmt::format("\n127.0.1.1 {}\n", os::host_name());
    const std::string certificates = os::trusted_certificates(settings.variables);
    // The last is what update-ca-certificates makes the bundle from.
    return {{"/etc/hosts", hosts},
            {"/etc/resolv.conf", os::read_file("/etc/resolv.conf").value_or("")},
            {bundle_in_base, certificates},
            {"/usr/local/share/ca-certificates/machine.crt", certificates}};
}

StringMap proxy_variables(const HostSettings& settings) {
    StringMap variables = settings.variables;
    std::erase_if(variables, [](const auto& variable) { return !fold_case(variable.first).ends_with("_PROXY"); });
    return variables;
}

StringMap network_variables(const HostSettings& settings) {
    StringMap variables = proxy_variables(settings);
    for (const char* name : mirror_variables) {
        if (std::string value = os::environment_variable(name); may_have(settings, value))
            variables[name] = std::move(value);
    }
    // These programs have certificates of their own, and miss the system's.
    if (has_private_certificates(settings)) {
        for (const char* name : os::certificate_variables) variables[name] = bundle_in_base;
    }
    return variables;
}

std::map<Path, std::string> mirror_files(const HostSettings& settings) {
    const Path home = value_of(settings.variables, "HOME");
    const auto first_of = [](const std::vector<Path>& files, auto is_wanted) {
        std::string text;
        for (auto file = files.begin(); text.empty() && file != files.end(); ++file)
            text = wanted_entries(*file, is_wanted);
        return text;
    };
    const auto all = [](std::string_view, std::string_view) { return true; };
    std::map<Path, std::string> files{
        {".config/pip/pip.conf",
         first_of({home / ".config/pip/pip.conf", home / ".pip/pip.conf", "/etc/pip.conf"}, chooses_for_pip)},
        {".npmrc", first_of({home / ".npmrc", "/etc/npmrc", "/usr/etc/npmrc"}, chooses_for_npm)},
        {".cargo/config.toml", first_of({home / ".cargo/config.toml", home / ".cargo/config"}, chooses_for_cargo)},
        {".condarc", first_of({home / ".condarc", home / ".config/conda/.condarc", "/etc/conda/.condarc"}, all)},
        {".mambarc", first_of({home / ".mambarc"}, all)}};
    std::erase_if(files, [&](const auto& file) { return !may_have(settings, file.second); });
    return files;
}

}  // namespace ciorch::environment
