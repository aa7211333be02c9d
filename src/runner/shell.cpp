#include "shell.hpp"

#include <algorithm>
#include <array>

#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"

namespace ciorch::runner {
namespace {

struct KnownShell {
    std::string_view name;
    std::string_view arguments;
    std::string_view extension;
};

constexpr auto known_shells = std::to_array<KnownShell>({
    {"bash", "--noprofile --norc -e -o pipefail {0}", ".sh"},
    {"sh", "-e {0}", ".sh"},
    {"python", "{0}", ".py"},
    {"pwsh", R"(-command ". '{0}'")", ".ps1"},
    {"powershell", R"(-command ". '{0}'")", ".ps1"},
    {"cmd", R"(/D /E:ON /V:OFF /S /C "CALL "{0}"")", ".cmd"},
});

const KnownShell* find_known_shell(std::string_view name) {
    const auto* const found =
        std::ranges::find_if(known_shells, [&](const auto& each) { return equals_ignoring_case(each.name, name); });
    return found == known_shells.end() ? nullptr : found;
}

/// With its program, if that has been found on the way.
std::pair<std::string, std::optional<Path>> choose_shell(std::string_view asked, std::string_view search_path) {
    if (!asked.empty()) return {std::string(asked), std::nullopt};
    auto program = os::find_program(is_windows ? "pwsh" : "bash", search_path);
    if (!program) return {is_windows ? "powershell" : "sh -e {0}", std::nullopt};
    return {is_windows ? "pwsh" : "bash -e {0}", std::move(program)};
}

/// Windows' own bash.exe starts Linux, and Git puts only its `cmd` folder on the PATH. GitHub's machines have Git's.
std::optional<Path> find_shell(const std::string& name, std::string_view search_path) {
    auto program = os::find_program(name, search_path);
    if (!is_windows || (name != "bash" && name != "sh")) return program;
    if (program && !contains({"SYSTEM32", "WINDOWSAPPS"}, fold_case(program->parent_path().filename().native())))
        return program;
    const auto git = os::find_program("git", search_path);
    if (auto gits = git ? os::find_program(name, (git->parent_path().parent_path() / "bin").native()) : std::nullopt)
        return gits;
    throw Error("the shell '{}' needs Git for Windows on the PATH", name);
}

/// As GitHub wraps it. On Windows each step has a new console, which is first set to UTF-8 as GitHub's is.
std::string wrap_script(std::string script, std::string_view extension) {
    if (extension == ".ps1") {
        // Without a byte order mark, Windows PowerShell reads a script in the machine's code page.
        constexpr std::string_view use_utf8 =
            "\xEF\xBB\xBFtry { [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false) } catch {}; ";
        script = fmt::format(
            "{}$ErrorActionPreference = 'stop'\n{}\nif (Test-Path -LiteralPath variable:\\LASTEXITCODE) {{ exit "
            "$LASTEXITCODE }}",
            is_windows ? use_utf8 : "", script);
    }
    if (extension == ".cmd") script.insert(0, os::batch_file_start);
    // cmd misses labels in a file with bare line feeds. Not every bash for Windows takes a carriage return.
    const bool has_crlf = is_windows && (extension == ".cmd" || extension == ".ps1");
    return has_crlf ? replace_all(replace_all(script, "\r\n", "\n"), "\n", "\r\n") : script;
}

/// The first word of `shell`, and the rest as it is.
std::pair<std::string, std::string> split_off_program(std::string_view shell) {
    const std::size_t end =
        std::min(shell.find_first_of(" \t", shell.starts_with('"') ? shell.find('"', 1) : 0), shell.size());
    return {replace_all(shell.substr(0, end), "\"", ""), std::string(trim(shell.substr(end)))};
}

/// For Windows, where each program splits its arguments itself, and GitHub passes them on as they are written.
std::string raw_arguments_for(std::string arguments, const std::string& file) {
    arguments = replace_all(arguments, "'{0}'", "'" + replace_all(file, "'", "''") + "'");
    if (file.find_first_of(" '&") != std::string::npos)
        arguments = replace_all(" " + arguments + " ", " {0} ", " \"{0}\" ");
    return replace_all(trim(arguments), "{0}", file);
}

}  // namespace

ScriptCommand prepare_script(std::string_view shell, std::string script, const std::string& stem,
                             std::string_view search_path) {
    auto [chosen, program] = choose_shell(trim(shell), search_path);
    auto [name, arguments] = split_off_program(chosen);
    const KnownShell* known = find_known_shell(name);
    if (known != nullptr && arguments.empty()) std::tie(name, arguments) = std::pair(known->name, known->arguments);
    if (!name.contains("{0}") && !arguments.contains("{0}"))
        throw Error("the shell '{}' is not bash, sh, python, pwsh, powershell or cmd, and has no {{0}} for the script",
                    shell);

    const std::string_view extension = known == nullptr ? "" : known->extension;
    ScriptCommand command{.file = stem + std::string(extension), .content = wrap_script(std::move(script), extension)};
    if (is_windows) {
        command.argv = {name};
        command.raw_arguments = raw_arguments_for(arguments, system_spelling(command.file));
    } else {
        command.argv = split_words(known == nullptr ? chosen : name + " " + arguments);
    }
    if (!program) program = find_shell(command.argv.at(0), search_path);
    for (auto& word : command.argv) word = replace_all(word, "{0}", command.file);
    if (program && program->is_absolute()) command.argv[0] = *program;
    return command;
}

bool is_login_shell(const ScriptCommand& command) {
    const auto is_shell = [](const Path& word) {
        return contains({"bash", "sh", "dash", "zsh", "ksh"}, word.filename().native());
    };
    const auto has_option = [](std::string_view word, char letter) {
        return word.starts_with('-') && !word.starts_with("--") && word.contains(letter);
    };
    const auto script = std::ranges::find(command.argv, command.file);
    const auto shell = std::find_if(command.argv.begin(), script, is_shell);
    return script != command.argv.end() &&
           std::any_of(shell, script, [&](const auto& word) { return word == "--login" || has_option(word, 'l'); }) &&
           std::none_of(shell, script, [&](const auto& word) { return has_option(word, 'c'); });
}

}  // namespace ciorch::runner
