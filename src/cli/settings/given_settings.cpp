#include "given_settings.hpp"

namespace ciorch::cli {
namespace {

/// Those that must exist before a job starts.
Strings needed_paths(const settings::Setting& setting) {
    if (setting.type == settings::Type::paths)
        return setting.name == "hide" ? Strings() : *std::get<Strings*>(setting.target);
    if (setting.type != settings::Type::base && setting.form != "FILE") return {};
    const std::string& value = *std::get<std::string*>(setting.target);
    return Path(value).is_absolute() ? Strings{value} : Strings();
}

}  // namespace

void apply_given(const GivenSettings& given, settings::Values& values) {
    for (const GivenSetting& each : given) {
        try {
            const settings::Setting setting = settings::find(values, each.name);
            Strings texts = each.texts;
            // An empty glob takes back those of the files.
            if (setting.type == settings::Type::globs && std::erase(texts, "") > 0)
                std::get<Strings*>(setting.target)->clear();
            setting.set(texts, ".");
        } catch (const Error& error) {
            throw Error("{}: {}", each.source, error.what());
        }
    }
}

void check_paths(settings::Values& values, const Strings& names) {
    for (const settings::Setting& setting : settings::table(values)) {
        if (!contains(names, setting.name)) continue;
        for (const std::string& path : needed_paths(setting)) {
            if (!os::exists(path)) throw Error("--{}: there is no {}", setting.name, path);
            if (setting.type == settings::Type::paths && path == "/")
                throw Error("--{} cannot grant all of /; that is --isolation host", setting.name);
        }
    }
}

}  // namespace ciorch::cli
