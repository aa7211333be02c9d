#include "mounted_program.hpp"

#include <algorithm>

#include "ciorch/environment/containers.hpp"
#include "ciorch/os/shared_library.hpp"

namespace ciorch::environment {

constexpr std::string_view program_folder = "/__ciorch";

std::string bind_option(const os::Mount& mount) {
    const auto field = [](std::string_view name, const Path& path) {  // of CSV
        return fmt::format(R"("{}={}")", name, replace_all(path.native(), "\"", "\"\""));
    };
    return fmt::format("--mount=type=bind,{},{}{}", field("source", mount.source.empty() ? mount.path : mount.source),
                       field("target", mount.path), mount.kind == os::Mount::Kind::writable ? "" : ",readonly");
}

std::vector<os::Mount> program_mounts() {
    const Path folder(program_folder);
    os::ProgramFiles files = os::own_program_files();
    // Empty since glibc 2.34, and still asked for by Node.
    const Path glibc = os::canonical(files.loader).parent_path();
    for (const char* name : {"libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"}) {
        if (os::exists(glibc / name) && std::ranges::count(files.libraries, name, &Path::filename) == 0)
            files.libraries.push_back(glibc / name);
    }
    std::vector<os::Mount> mounts{{os::Mount::Kind::readable, folder / "ciorch", files.program},
                                  {os::Mount::Kind::readable, container_loader().front(), os::canonical(files.loader)}};
    for (const Path& library : files.libraries)
        mounts.push_back({os::Mount::Kind::readable, folder / library.filename(), os::canonical(library)});
    return mounts;
}

Strings mounted_program_command() {
    Strings command = container_loader();
    command.push_back(Path(program_folder) / "ciorch");
    return command;
}

Strings mounted_program_arguments(const std::vector<os::Mount>& mounts, const std::string& image,
                                  const Strings& arguments) {
    const Strings command = mounted_program_command();
    Strings words{"--entrypoint", command.front()};
    for (const os::Mount& mount : mounts) words.push_back(bind_option(mount));
    for (const os::Mount& mount : program_mounts()) words.push_back(bind_option(mount));
    words.push_back(image);
    words.insert(words.end(), command.begin() + 1, command.end());
    words.emplace_back("inside");
    append(words, arguments);
    return words;
}

Strings container_loader() {
    return {Path(program_folder) / "loader", "--library-path", std::string(program_folder)};
}

}  // namespace ciorch::environment
