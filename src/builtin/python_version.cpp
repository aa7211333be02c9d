#include "python_version.hpp"

#include <toml++/toml.h>

#include "ciorch/base/encoding.hpp"

#include "version_range.hpp"

namespace ciorch::builtin {
namespace {

Strings versions_in_toml(const Path& file, const std::string& text) {
    try {
        const toml::table table = toml::parse(text);
        const char* in_project =
            table.contains("project") ? "project.requires-python" : "tool.poetry.dependencies.python";
        for (const char* path : {in_project, "requires.python_full_version", "requires.python_version"}) {
            if (const auto version = table.at_path(path).value<std::string>()) return {*version};
        }
        return {};
    } catch (const toml::parse_error& error) {
        throw Error("{}:{}: {}", file.filename().string(), error.source().begin.line, error.description());
    }
}

}  // namespace

PythonRequest PythonRequest::parse(std::string_view text, bool is_freethreaded) {
    PythonRequest request{.packages = {"pip"}, .is_pypy = text.starts_with("pypy")};
    std::string_view range = text;
    const auto take_ending = [&](std::string_view ending) {
        const bool is_there = range.ends_with(ending);
        if (is_there) range.remove_suffix(ending.size());
        return is_there;
    };
    try {
        if (request.is_pypy) {  // pypy3.9, pypy-3.9 or pypy-3.9-v7.3.11
            const Strings parts = split(text.substr(text.starts_with("pypy-") ? 5 : 4), '-');
            request.packages.push_back("pypy" + translate_version(parts[0]) +
                                       (parts.size() > 1 ? " " + translate_range(parts[1]) : ""));
            return request;
        }
        request.allows_prerelease = take_ending("-dev") || text.find_first_of("abr") != std::string_view::npos;
        if (take_ending("t") || is_freethreaded) request.packages.emplace_back("python-freethreading");
        request.packages.push_back("python " + translate_range(range));
        return request;
    } catch (const Error&) {
        throw Error("'{}' is not a version or range of CPython or PyPy, such as 3.12, '>=3.9 <3.13' or pypy3.9", text);
    }
}

Strings python_versions_in(const Path& file, const Invocation& call) {
    const std::string text = decode_text_file(value_or_throw(os::read_file(file, std::size_t{4} << 20U)));
    const auto is_kind = [&](bool matches, Release since) {
        if (matches && call.is_before(since))
            throw Error("{} needs setup-python v{}.{} or later", file.filename().string(), since.major, since.minor);
        return matches;
    };
    if (is_kind(fold_case(file.extension().native()) == ".TOML", {4, 7}) ||
        is_kind(file.filename().native().contains("Pipfile"), {6}))
        return versions_in_toml(file, text);
    const bool names_tools = is_kind(file.filename().native().contains(".tool-versions"), {5, 5});
    Strings versions;
    for (const auto& line : nonblank_lines(text)) {
        const std::string content(trim(line.substr(0, line.find('#'))));
        if (names_tools) {
            if (const Strings words = split_words(content); words.size() > 1 && words[0] == "python")
                versions.push_back(words[1]);
        } else if (!content.empty()) {
            versions.push_back(content.substr(0, content.find('/')));  // pyenv has 3.10/envs/NAME
        }
    }
    return versions;
}

}  // namespace ciorch::builtin
