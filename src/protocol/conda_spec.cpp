#include "ciorch/protocol/conda_spec.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/workflow/plain_yaml.hpp"

namespace ciorch::protocol {
namespace {

using Change = std::function<std::string(const std::string&)>;

expr::Value change_texts(const expr::Value& value, const Change& change) {
    if (value.is_string()) return change(value.string());
    if (value.is_scalar()) return value;
    expr::Array items;
    for (const expr::Value& item : value.items()) items.push_back(change_texts(item, change));
    if (value.is_array()) return items;
    expr::Object members = expr::Object::case_sensitive();
    for (const auto& [key, member] : value.members()) members.set(key, change_texts(member, change));
    return members;
}

std::string change_settings(const std::string& text, const Change& change) {
    const expr::Object before = read_condarc("condarc", text);
    expr::Object after = before;
    for (const auto& [key, value] : before) {
        if (key.ends_with("channels") || key == "channel_alias") after.set(key, change_texts(value, change));
    }
    return condarc_text(after) == condarc_text(before) ? text : condarc_text(after);
}

expr::Value merge_settings(const expr::Value& first, const expr::Value& second) {
    if (first.is_object()) {
        expr::Object members = second.members();
        for (const auto& [key, member] : first.members()) members.set(key, member);
        return members;
    }
    if (!first.is_array()) return first;
    expr::Array items = first.items();
    for (const expr::Value& item : second.items()) {
        const auto is_same = [&](const expr::Value& each) { return expr::to_json(each) == expr::to_json(item); };
        if (std::ranges::none_of(items, is_same)) items.push_back(item);
    }
    return items;
}

}  // namespace

CondaSpec change_locations(CondaSpec spec, const Change& change) {
    for (auto& channel : spec.channels) channel = change(channel);
    for (auto& package : spec.packages) {
        const bool is_file = is_package_file(package);
        const std::size_t end = is_file ? std::min(package.find('#'), package.size()) : package.rfind("::");
        if (end != std::string::npos) package.replace(0, end, change(package.substr(0, end)));
    }
    if (!spec.settings.empty()) spec.settings = change_settings(spec.settings, change);
    return spec;
}

Strings locations_in(const CondaSpec& spec) {
    Strings locations;
    change_locations(spec, [&](const std::string& location) { return locations.emplace_back(location); });
    return locations;
}

bool is_package_file(std::string_view location) {
    location = location.substr(0, location.find('#'));
    return location.ends_with(".conda") || location.ends_with(".tar.bz2");
}

std::optional<Path> local_path_of(std::string_view location) {
    for (const std::string_view scheme : {"file://localhost", "file://", "file:"}) {
        if (equals_ignoring_case(location.substr(0, scheme.size()), scheme))
            return replace_all(location.substr(scheme.size()), "%20", " ");
    }
    if (location.find_first_of("/.~") == 0 || Path(location).is_absolute() ||
        (is_package_file(location) && !location.contains("://")))
        return location;
    return std::nullopt;
}

bool steers_solver(std::string_view variable) {
    if (!variable.starts_with("CONDA_") && !variable.starts_with("MAMBA_")) return false;
    const std::string_view key = variable.substr(variable.find('_') + 1);
    return key.starts_with("OVERRIDE_") ||
           contains({"CHANNEL_PRIORITY", "PINNED_PACKAGES", "ADD_PIP_AS_PYTHON_DEPENDENCY", "USE_ONLY_TAR_BZ2"}, key);
}

bool sets_certificates_in(std::string_view text) {
    return std::ranges::any_of(nonblank_lines(decode_text_file(text)), [](const std::string& line) {
        const std::string setting = fold_case(line.substr(0, line.find('#')));
        return setting.contains("SSL_VERIFY") || setting.contains("VERIFY_SSL") || setting.contains("CACERT_PATH");
    });
}

expr::Object read_condarc(std::string_view name, std::string_view text) {
    const expr::Value settings = value_or_throw(workflow::read_plain_yaml(name, text));
    if (!settings.is_null() && !settings.is_object()) throw Error("{} is not a mapping", name);
    return settings.members();
}

std::vector<Path> condarc_files(const Path& home, const StringMap& variables, const Path& installation) {
    const Path config =
        variables.contains("XDG_CONFIG_HOME") ? Path(value_of(variables, "XDG_CONFIG_HOME")) : home / ".config";
    std::vector<Path> files{value_of(variables, "MAMBARC"), value_of(variables, "CONDARC"), home / ".mambarc",
                            home / ".condarc"};
    for (const Path& folder :
         {home / ".mamba", config / "mamba", home / ".conda", config / "conda", installation,
          Path(value_of(variables, "MAMBA_ROOT_PREFIX")), Path("/var/lib/conda"), Path("/etc/conda")}) {
        if (folder.empty() || !os::exists(folder)) continue;
        std::vector<Path> parts = os::list_folder(folder / "condarc.d");
        std::ranges::reverse(parts);
        std::ranges::copy_if(parts, std::back_inserter(files), [](const Path& file) {
            return file.extension() == ".yml" || file.extension() == ".yaml";
        });
        for (const char* name : {".mambarc", "mambarc", "condarc", ".condarc"}) files.push_back(folder / name);
    }
    return files;
}

expr::Object with_condarc_files(expr::Object settings, const std::vector<Path>& files) {
    for (const Path& file : files) {
        for (const auto& [key, value] : read_condarc(file.native(), os::read_file(file).value_or(""))) {
            const expr::Value* own = settings.find(key);
            settings.set(key, own == nullptr ? value : merge_settings(*own, value));
        }
    }
    return settings;
}

std::string condarc_text(const expr::Object& settings) {
    std::string text;
    for (const auto& [key, value] : settings) {
        const bool is_word =
            !value.string().empty() &&
            value.string().find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string::npos;
        text += fmt::format("{}: {}\n", key, is_word ? value.string() : expr::to_json(value));
    }
    return text;
}

}  // namespace ciorch::protocol
