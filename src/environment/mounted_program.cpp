#include "mounted_program.hpp"

#include <algorithm>

#include "ciorch/environment/containers.hpp"
#include "ciorch/os/shared_library.hpp"

namespace ciorch::environment {
namespace {

constexpr std::string_view program_folder = "/__ciorch";

}  // namespace

std::string bind_option(const Path& source, const Path& target, bool is_writable) {
    const auto field = [](std::string_view name, const Path& path) {  // of CSV
        return fmt::format(R"("{}={}")", name, replace_all(path.native(), "\"", "\"\""));
    };
    return fmt::format("--mount=type=bind,{},{}{}", field("source", source), field("target", target),
                       is_writable ? "" : ",readonly");
}

std::vector<os::Mount> program_mounts() {
    const Path folder(program_folder);
    os::ProgramFiles files = os::own_program_files();
    // Empty since glibc 2.34, and still asked for by Node.
    const Path glibc = std::filesystem::canonical(files.loader).parent_path();
    for (const char* name : {"libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"}) {
        if (os::exists(glibc / name) && std::ranges::count(files.libraries, name, &Path::filename) == 0)
            files.libraries.push_back(glibc / name);
    }
    std::vector<os::Mount> mounts{
        {os::Mount::Kind::readable, folder / "ciorch", files.program},
        {os::Mount::Kind::readable, container_loader().front(), std::filesystem::canonical(files.loader)}};
    for (const Path& library : files.libraries)
        mounts.push_back({os::Mount::Kind::readable, folder / library.filename(), std::filesystem::canonical(library)});
    return mounts;
}

Strings mounted_program_command() {
    Strings command = container_loader();
    command.push_back(Path(program_folder) / "ciorch");
    return command;
}

MountedProgram::MountedProgram(const Strings& arguments) : command(mounted_program_command()) {
    options = {"--entrypoint", command.front()};
    for (const os::Mount& mount : program_mounts()) options.push_back(bind_option(mount.source, mount.path, false));
    command.erase(command.begin());
    command.emplace_back("inside");
    append(command, arguments);
}

Strings mounted_program_arguments(const std::vector<os::Mount>& mounts, const std::string& image,
                                  const Strings& arguments) {
    const MountedProgram program(arguments);
    Strings words;
    for (const os::Mount& mount : mounts)
        words.push_back(bind_option(mount.source.empty() ? mount.path : mount.source, mount.path,
                                    mount.kind == os::Mount::Kind::writable));
    append(words, program.options);
    append(words, {"--no-healthcheck", image});
    append(words, program.command);
    return words;
}

Strings container_loader() {
    return {Path(program_folder) / "loader", "--library-path", std::string(program_folder)};
}

}  // namespace ciorch::environment
