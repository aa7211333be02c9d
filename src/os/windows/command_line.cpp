#include "command_line.hpp"

#include <map>

#include "ciorch/os/platform.hpp"

#include "win32.hpp"

namespace ciorch::os {
namespace {

/// As the C runtime reads it back. Backslashes are special only before a quote.
std::string quoted_argument(const std::string& word) {
    // Git's bash and its tools would expand or unquote the other characters.
    if (!word.empty() && word.find_first_of(" \t\n\r\v\"'*?[{~") == std::string::npos) return word;
    std::string text = "\"";
    std::size_t backslashes = 0;
    for (const char c : word) {
        if (c == '"') text.append(backslashes + 1, '\\');
        backslashes = c == '\\' ? backslashes + 1 : 0;
        text += c;
    }
    return text.append(backslashes, '\\') + "\"";
}

std::string quoted_for_batch_file(const std::string& word) {
    if (word.find_first_of("\"%\r\n") != std::string::npos)
        throw Error(
            "a batch file cannot be given '{}': cmd would read its quotes, percent signs or line ends as commands",
            printable(word));
    return "\"" + word + "\"";
}

bool has_extension(const Path& path, const Strings& extensions) {
    return contains_ignoring_case(extensions, path.extension().native());
}

std::optional<Path> program_at(const Path& path) {
    const Strings extensions{".com", ".exe", ".bat", ".cmd"};
    const auto is_file = [](const Path& each) { return os::exists(each) && !is_folder(each); };
    if (has_extension(path, extensions) && is_file(path)) return path;
    for (const std::string& extension : extensions) {
        if (Path candidate = path.native() + extension; is_file(candidate)) return candidate;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Path> find_program(const std::string& name, std::string_view search_path, const Path& folder) {
    if (Path(name).has_parent_path()) return program_at(folder / name);
    for (const std::string& entry : split_path(search_path)) {
        if (auto found =
                entry.empty() || name.empty() ? std::nullopt : program_at(folder / replace_all(entry, "\"", "") / name))
            return found;
    }
    return std::nullopt;
}

CommandLine command_line_of(const Command& command) {
    const auto program = find_program(command.argv.at(0), value_of(command.env, "PATH"), command.folder);
    if (!program) throw Error("cannot start {}: there is no such program on the PATH", command.argv[0]);
    const bool is_batch_file = has_extension(*program, {".bat", ".cmd"});
    Strings words = command.argv;
    words.front() = system_spelling(os::absolute(*program));
    for (std::string& word : words) word = is_batch_file ? quoted_for_batch_file(word) : quoted_argument(word);
    if (!command.raw_arguments.empty()) words.push_back(command.raw_arguments);
    if (!is_batch_file) return {os::absolute(*program), join(words, " ")};
    const Path cmd =
        Path(to_utf8(fill_text([](wchar_t* text, DWORD size) { return GetSystemDirectoryW(text, size); }))) / "cmd.exe";
    return {cmd, fmt::format(R"(cmd.exe /D /E:ON /V:OFF /S /C "{}")", join(words, " "))};
}

std::wstring environment_block(const StringMap& variables) {
    // Windows wants them in order, whatever their case. Without the first, sockets and random numbers do not work.
    std::map<std::string, std::string> sorted{{"SYSTEMROOT", "SystemRoot=" + environment_variable("SystemRoot")}};
    for (const auto& [name, value] : variables) sorted[fold_case(name)] = fmt::format("{}={}", name, value.c_str());
    std::string block;
    for (const auto& [name, assignment] : sorted) block.append(assignment).append(1, '\0');
    return to_utf16(block) + L'\0';
}

}  // namespace ciorch::os
