// Reads a setting's value from text.

#include <algorithm>
#include <charconv>
#include <cmath>

#include "ciorch/base/units.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/settings/table.hpp"

namespace ciorch::settings {
namespace {

bool toggle_in(const std::string& text) {
    if (!contains_ignoring_case({"true", "false"}, text)) throw Error("expected true or false, not '{}'", text);
    return equals_ignoring_case(text, "true");
}

std::string choice_in(const std::string& text, std::string_view form) {
    const Strings choices = split(form, '|');
    if (contains(choices, text)) return text;
    throw Error("expected {} or {}, not '{}'", join({choices.begin(), choices.end() - 1}, ", "), choices.back(), text);
}

std::string url_in(const std::string& text) {
    if (!text.contains("://")) throw Error("'{}' is not a URL", text);
    return std::string(without_trailing_slashes(text));
}

std::string path_in(const std::string& text, const Path& folder) {
    if (text.empty()) throw Error("the path is empty");
    const Path path = text.starts_with("~/") ? os::home_folder() / text.substr(2) : folder / text;
    std::error_code problem;
    const Path real = os::weakly_canonical(os::absolute(path), problem);
    if (problem) throw Error("cannot follow {}: {}", path.string(), problem.message());
    return real;
}

std::string base_in(const std::string& text, const Path& folder) {
    if (contains({"", "ubuntu", "local", "host"}, text)) return text;
    const Strings endings{".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.zst", ".tar.bz2"};
    const bool is_path = std::string_view("/.~").contains(text.front()) || os::exists(folder / text) ||
                         std::ranges::any_of(endings, [&](const auto& ending) { return text.ends_with(ending); });
    if (is_path) return path_in(text, folder);
    if (text.starts_with('-') || text.find_first_of(" \t\n") != std::string::npos)
        throw Error("expected ubuntu, local, host, a tarball or an image, not '{}'", text);
    return text;
}

std::uint64_t count_in(const std::string& text, bool takes_zero) {
    const auto count = parse_count(text);
    if (!count || (*count == 0 && !takes_zero))
        throw Error("'{}' is not a whole number{}", text, takes_zero ? "" : " above 0");
    return *count;
}

std::uint64_t size_in(const std::string& text, bool takes_zero) {
    const auto size = parse_size(text);
    if (!size || (*size == 0 && !takes_zero)) throw Error("'{}' is not a size, such as 500M or 10G", text);
    return *size;
}

double days_in(const std::string& text) {
    if (const auto duration = parse_duration(text))
        return std::chrono::duration<double, std::chrono::days::period>(*duration).count();
    double days = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), days);
    if (problem != std::errc() || end != text.data() + text.size() || !std::isfinite(days) || days < 0)
        throw Error("'{}' is neither a number of days nor a time such as 12h", text);
    return days;
}

void set_list(const Setting& setting, const Strings& texts, const Path& folder) {
    Strings& list = *std::get<Strings*>(setting.target);
    if (setting.type == Type::list) {
        list = texts;
        return;
    }
    for (const std::string& text : texts) {
        if (setting.type == Type::globs && trim(text).empty()) throw Error("the glob is empty");
        const std::string item = setting.type == Type::paths ? path_in(text, folder) : std::string(trim(text));
        if (!contains(list, item)) list.push_back(item);
    }
}

}  // namespace

void Setting::set(const Strings& texts, const Path& folder) const {
    if (is_list()) {
        set_list(*this, texts, folder);
        return;
    }
    const std::string& text = texts.back();
    if (bool* const* toggle = std::get_if<bool*>(&target)) {
        **toggle = toggle_in(text) != (type == Type::grant);
    } else if (std::uint64_t* const* number = std::get_if<std::uint64_t*>(&target)) {
        **number = type == Type::size ? size_in(text, takes_zero) : count_in(text, takes_zero);
    } else if (double* const* days = std::get_if<double*>(&target)) {
        **days = days_in(text);
    } else if (type == Type::days) {
        *std::get<std::optional<double>*>(target) = days_in(text);
    } else {
        std::string& value = *std::get<std::string*>(target);
        value = text.empty() ? default_value : text;
        if (value.empty()) return;
        if (type == Type::choice) value = choice_in(value, form);
        if (type == Type::url) value = url_in(value);
        if (type == Type::path) value = path_in(value, folder);
        if (type == Type::base) value = base_in(value, folder);
    }
}

void Setting::set(const expr::Value& value, const Path& folder) const {
    if (value.is_null()) return;
    if (!is_list() && !value.is_scalar()) throw Error("expected one value, not {}", describe(value.kind()));
    Strings texts;
    for (const expr::Value& item : value.is_array() ? value.items() : expr::Array(1, value)) {
        if (!item.is_string()) throw Error("expected a list of strings, not of {}", describe(item.kind()));
        texts.push_back(item.string());
    }
    set(texts, folder);
}

}  // namespace ciorch::settings
