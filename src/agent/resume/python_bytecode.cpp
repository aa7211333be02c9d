#include "python_bytecode.hpp"

namespace ciorch::agent {

std::optional<std::string> source_of_bytecode(const std::string& path) {
    const Path file = path;
    if (file.parent_path().filename() != "__pycache__" || !std::filesystem::is_regular_file(os::symlink_status(file)))
        return std::nullopt;
    // By PEP 552, a file with no flags after its magic number has the time and the size of its source.
    constexpr std::string_view no_flags("\0\0\0\0", 4);
    const std::string header = os::read_file(file, 2 * no_flags.size()).value_or("");
    if (header.size() != 2 * no_flags.size() || !header.ends_with(no_flags)) return std::nullopt;
    const std::string name = file.filename();
    return file.parent_path().parent_path() / (name.substr(0, name.find('.')) + ".py");
}

}  // namespace ciorch::agent
