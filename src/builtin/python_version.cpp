#include "python_version.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/units.hpp"

namespace ciorch::builtin {
namespace {

/// Without the parts that are wildcards.
struct Release {
    explicit Release(std::string_view text) {
        if (text.starts_with('v')) text.remove_prefix(1);
        const std::size_t numbers_end = std::min(text.find_first_not_of("0123456789.xX*"), text.size());
        for (const auto& part : split(text.substr(0, numbers_end), '.')) {
            if (part == "x" || part == "X" || part == "*") break;
            numbers.push_back(value_or_throw(parse_count(part)));
        }
        suffix = replace_all(replace_all(text.substr(numbers_end), "alpha", "a"), "beta", "b");
        std::erase_if(suffix, [](char c) { return c == '-' || c == '.'; });
        if (!suffix.empty() && (numbers.size() < 3 || suffix.find_first_not_of("abrc0123456789") != std::string::npos))
            throw Error("'{}' is no prerelease", suffix);
    }

    std::string text() const { return fmt::format("{}{}", fmt::join(numbers, "."), suffix); }

    /// The first release that differs within the first `parts`.
    std::string after(std::size_t parts) const {
        std::vector<std::uint64_t> next(numbers.begin(), numbers.begin() + static_cast<std::ptrdiff_t>(parts));
        ++next.back();
        return fmt::format("{}", fmt::join(next, "."));
    }

    std::vector<std::uint64_t> numbers;
    std::string suffix;
};

/// Of npm's ranges or PEP 440's, in conda's words.
std::string translate_term(std::string_view term) {
    const std::string_view sign = term.substr(0, term.find_first_not_of("<>=!~^"));
    const Release release(term.substr(sign.size()));
    const std::size_t parts = release.numbers.size();
    if (parts == 0) return "*";
    const std::string text = release.text();
    const bool is_partial = parts < 3;
    if (sign.empty() || sign == "=" || sign == "==") return is_partial ? text + ".*" : "==" + text;
    if (sign == "!=") return "!=" + text + (is_partial ? ".*" : "");
    if (sign == "<=" && is_partial) return "<" + release.after(parts);
    if (sign == ">" && is_partial) return ">=" + release.after(parts);
    if (sign == "<" || sign == "<=" || sign == ">" || sign == ">=") return std::string(sign) + text;
    if (sign == "^") return fmt::format(">={},<{}", text, release.after(1));
    if (sign == "~") return fmt::format(">={},<{}", text, release.after(std::min<std::size_t>(parts, 2)));
    if (sign == "~=") return fmt::format(">={},<{}", text, release.after(std::max<std::size_t>(parts - 1, 1)));
    throw Error("'{}' is no comparison", sign);
}

std::string translate_range(std::string_view range) {
    Strings alternatives;
    for (const auto& alternative : split(replace_all(range, "||", "|"), '|')) {
        Strings words = split_words(replace_all(alternative, ",", " "), "");
        if (words.size() == 3 && words[1] == "-") words = {">=" + words[0], "<=" + words[2]};
        Strings terms;
        std::string pending;
        for (const auto& word : words) {
            pending += word;
            if (word.find_first_not_of("<>=!~^") != std::string::npos)
                terms.push_back(translate_term(std::exchange(pending, {})));
        }
        if (terms.empty() || !pending.empty()) throw Error("a version is missing");
        alternatives.push_back(join(terms, ","));
    }
    return join(alternatives, "|");
}

Strings versions_in_toml(const Path& file, const std::string& text) {
    try {
        const toml::table table = toml::parse(text);
        for (const char* path : {"project.requires-python", "tool.poetry.dependencies.python",
                                 "requires.python_full_version", "requires.python_version"}) {
            if (const auto version = table.at_path(path).value<std::string>()) return {*version};
        }
        return {};
    } catch (const toml::parse_error& error) {
        throw Error("{}:{}: {}", file.filename().string(), error.source().begin.line, error.description());
    }
}

}  // namespace

PythonWish PythonWish::parse(std::string_view text, bool is_freethreaded) {
    PythonWish wish{.packages = {"pip"}, .is_pypy = text.starts_with("pypy")};
    std::string_view range = text;
    const auto take_ending = [&](std::string_view ending) {
        const bool is_there = range.ends_with(ending);
        if (is_there) range.remove_suffix(ending.size());
        return is_there;
    };
    try {
        if (wish.is_pypy) {  // pypy3.9, pypy-3.9 or pypy-3.9-v7.3.11
            const Strings parts = split(text.substr(text.starts_with("pypy-") ? 5 : 4), '-');
            wish.packages.push_back("pypy" + Release(parts[0]).text() +
                                    (parts.size() > 1 ? " " + translate_range(parts[1]) : ""));
            return wish;
        }
        wish.allows_prerelease = take_ending("-dev") || text.find_first_of("abr") != std::string_view::npos;
        if (take_ending("t") || is_freethreaded) wish.packages.emplace_back("python-freethreading");
        wish.packages.push_back("python " + translate_range(range));
        return wish;
    } catch (const Error&) {
        throw Error("'{}' is not a version or range of CPython or PyPy, such as 3.12, '>=3.9 <3.13' or pypy3.9", text);
    }
}

Strings python_versions_in(const Path& file) {
    const std::string text = decode_text_file(value_or_throw(os::read_file(file, std::size_t{4} << 20U)));
    if (fold_case(file.extension().native()) == ".TOML" || file.filename() == "Pipfile")
        return versions_in_toml(file, text);
    Strings versions;
    for (const auto& line : nonblank_lines(text)) {
        const std::string content(trim(line.substr(0, line.find('#'))));
        if (file.filename() == ".tool-versions") {
            if (const Strings words = split_words(content); words.size() > 1 && words[0] == "python")
                versions.push_back(words[1]);
        } else if (!content.empty()) {
            versions.push_back(content.substr(0, content.find('/')));  // pyenv has 3.10/envs/NAME
        }
    }
    return versions;
}

}  // namespace ciorch::builtin
