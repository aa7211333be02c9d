#include "config_section.hpp"

#include "ciorch/base/glob.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/workflow/plain_yaml.hpp"

#include "settings.hpp"

namespace ciorch::cli {

ConfigSection::ConfigSection(const Path& file)
    : ConfigSection(
          file, {},
          file.empty() ? expr::Value() : value_or_throw(workflow::read_plain_yaml(file.native(), read_text(file)))) {}

ConfigSection::ConfigSection(Path file, std::string prefix, expr::Value members)
    : file_(std::move(file)), prefix_(std::move(prefix)), members_(std::move(members)) {
    if (members_.is_null() || members_.is_object()) return;
    throw Error("{}: {} must be a mapping, not {}", file_.string(),
                prefix_.empty() ? "the file" : prefix_.substr(0, prefix_.size() - 1), describe(members_.kind()));
}

void ConfigSection::refuse(const std::string& key, std::string_view problem) const {
    throw Error("{}: {}{}: {}", file_.string(), prefix_, key, problem);
}

const expr::Value& ConfigSection::take(const std::string& key) {
    if (!contains(known_, key)) known_.push_back(key);
    return members_[key];
}

std::optional<std::string> ConfigSection::scalar(const std::string& key) {
    const expr::Value& value = take(key);
    if (!value.is_scalar()) refuse(key, fmt::format("expected one value, not {}", describe(value.kind())));
    return value.is_null() ? std::nullopt : std::optional(value.string());
}

Path ConfigSection::resolve(const std::string& path) const {
    return path.starts_with("~/") ? os::home_folder() / path.substr(2)
                                  : (os::absolute(file_).parent_path() / path).lexically_normal();
}

void ConfigSection::read(const std::string& key, Duration& duration) {
    const auto text = scalar(key);
    const auto parsed = text ? parse_duration(*text) : duration;
    if (!parsed) refuse(key, parsed.error());
    if (*parsed <= Duration::zero()) refuse(key, "it must be above 0");
    duration = *parsed;
}

void ConfigSection::read_days(const std::string& key, double& days) {
    using Days = std::chrono::duration<double, std::chrono::days::period>;
    auto duration = std::chrono::duration_cast<Duration>(Days(days));
    read(key, duration);
    days = Days(duration).count();
}

void ConfigSection::read_repositories(Strings& patterns) {
    const std::string key = "repositories";
    read(key, patterns);
    if (patterns.empty() && !take(key).is_null()) refuse(key, "it is empty; leave the key out for all");
    for (const std::string& pattern : patterns) {
        if (const auto checked = check_repository_pattern(pattern); !checked) refuse(key, checked.error());
    }
}

void ConfigSection::read_url(const std::string& key, std::string& url) {
    read(key, url);
    url.resize(without_trailing_slashes(url).size());
    if (!url.empty() && !url.contains("://")) refuse(key, fmt::format("'{}' is not a URL", url));
}

Path ConfigSection::path(const std::string& key) {
    const auto text = scalar(key);
    return text ? resolve(*text) : Path();
}

void ConfigSection::read(const settings::Setting& setting) {
    try {
        setting.set(take(setting.key()), file_.parent_path());
    } catch (const Error& error) {
        refuse(setting.key(), error.what());
    }
}

void ConfigSection::read_settings(settings::Scope scope, settings::MachineOptions& machine) {
    settings::Values values{machine};
    for (const settings::Setting& setting : settings::table(values)) {
        if (setting.scope == scope) read(setting);
    }
    machine = values.machine;
}

bool ConfigSection::is_off(const std::string& key) {
    return equals_ignoring_case(take(key).string(), "false");
}

void ConfigSection::read_section(const std::string& key, const std::function<void(ConfigSection&)>& reader) {
    ConfigSection section(file_, prefix_ + key + ".", take(key));
    section.private_files_ = private_files_;
    reader(section);
    section.finish();
}

void ConfigSection::finish() const {
    for (const auto& key : members_.members().keys()) {
        if (!contains(known_, key)) refuse(key, "unknown key" + suggest(key, known_));
    }
}

}  // namespace ciorch::cli
