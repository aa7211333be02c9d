#include "base_sandbox.hpp"

#include <algorithm>

#include "ciorch/environment/tool_catalogue.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/shared_library.hpp"

#include "../../mounted_program.hpp"
#include "machine_files.hpp"

namespace ciorch::environment {
namespace {

/// NVIDIA's libraries must be those of the kernel's driver.
std::vector<os::Mount> driver_mounts(const HostSettings& settings) {
    std::vector<os::Mount> mounts;
    const os::SharedLibrary library("libnvidia-ml.so.1");
    if (!library) return mounts;
    for (const Path& file : os::list_folder(library.file().parent_path())) {
        const std::string name = file.filename();
        const Strings starts{"libcuda.so", "libcudadebugger.", "libnvidia-", "libnvcuvid.", "libnvoptix."};
        if (std::ranges::any_of(starts, [&](const auto& start) { return name.starts_with(start); }))
            mounts.push_back({os::Mount::Kind::readable, Path("/usr/lib") / name, file});
    }
    if (const auto program = os::find_program("nvidia-smi", value_of(settings.variables, "PATH")))
        mounts.push_back({os::Mount::Kind::readable, "/usr/bin/nvidia-smi", *program});
    return mounts;
}

/// Returns what writes them inside the sandbox. One that lies in a mount is the machine's own file, and is left alone.
std::function<void()> writer_of(std::map<Path, std::string> files, const std::vector<os::Mount>& mounts) {
    std::erase_if(files, [&](const auto& file) {
        return std::ranges::any_of(mounts,
                                   [&](const os::Mount& mount) { return os::is_within(file.first, mount.path); });
    });
    return [files = std::move(files)] {
        for (const auto& [path, text] : files) {
            if (os::read_file(path) == text) continue;
            os::make_folders(path.parent_path());
            os::write_file(path, text);
        }
    };
}

/// A job looks for what is granted in the user's home in its own.
void show_grants_at_home(os::SandboxPlan& plan, const HostSettings& settings) {
    std::error_code missing;
    const Path home = std::filesystem::canonical(value_of(settings.variables, "HOME"), missing);
    if (missing || home == base_home || home == "/") return;
    Strings granted = settings.options.readable;
    append(granted, settings.options.writable);
    std::erase_if(granted, [&](const Path& path) {
        return path == home || !os::is_within(path, home) || os::is_within(path, home / "work");
    });
    std::vector<os::Mount> twins;
    for (const os::Mount& mount : plan.mounts) {
        const bool is_in_grant =
            std::ranges::any_of(granted, [&](const auto& path) { return os::is_within(mount.path, path); });
        if (is_in_grant && mount.source.empty())
            twins.push_back({mount.kind, base_home / mount.path.lexically_relative(home), mount.path});
    }
    plan.mounts.insert(plan.mounts.end(), twins.begin(), twins.end());
}

}  // namespace

StringMap Base::job_variables(const HostSettings& settings) const {
    const std::string home(base_home);
    const std::string system = variables.contains("PATH") ? value_of(variables, "PATH") : os::default_path;
    StringMap all{{"PATH", fmt::format("{0}/.local/bin:/opt/pipx_bin:{0}/.cargo/bin:{1}:{2}/bin", home, system,
                                       catalogue_folder)},
                  {"HOME", home},
                  {"USER", "runner"},
                  {"LOGNAME", "runner"},
                  {"SHELL", "/bin/bash"},
                  {"XDG_CONFIG_HOME", home + "/.config"},
                  {"DEBIAN_FRONTEND", "noninteractive"},
                  {"PIPX_HOME", "/opt/pipx"},
                  {"PIPX_BIN_DIR", "/opt/pipx_bin"},
                  {"AGENT_TOOLSDIRECTORY", std::string(base_tool_cache)},
                  {"ImageOS", replace_all(distribution.substr(0, distribution.find('.')), "-", "")}};
    all.merge(network_variables(settings));
    all.insert(variables.begin(), variables.end());
    all.emplace("LANG", "C.UTF-8");
    if (const auto visible = settings.variables.find("CUDA_VISIBLE_DEVICES"); visible != settings.variables.end())
        all.insert(*visible);
    return all;
}

void put_base_in(os::SandboxPlan& plan, const Base& base, const HostSettings& settings) {
    for (const Path& layer : base.layer_folders()) plan.layers.push_back(layer / "root");
    plan.ids = base.has_all_ids ? os::Ids::all : os::Ids::single;
    // The program's mount points are made much sooner in memory than in the overlay.
    plan.mounts.push_back({os::Mount::Kind::hidden, Path(mounted_program_command().front()).parent_path()});
    std::ranges::move(program_mounts(), std::back_inserter(plan.mounts));
    plan.prepare = writer_of(network_files(settings), plan.mounts);
}

void equip_base_for_job(os::SandboxPlan& plan, const Base& base, const HostSettings& settings, const Path& inbox,
                        bool has_gpus) {
    const Path own(catalogue_folder);
    const std::vector<os::Mount> driver = has_gpus ? driver_mounts(settings) : std::vector<os::Mount>();
    plan.mounts.insert(plan.mounts.end(), driver.begin(), driver.end());
    plan.mounts.push_back({os::Mount::Kind::readable, own / "downloads", base.downloads()});
    show_grants_at_home(plan, settings);
    std::map<Path, std::string> mirrors;
    for (auto& [name, text] : mirror_files(settings)) mirrors[base_home / name] = std::move(text);
    plan.prepare = [=, write_network = plan.prepare, write_mirrors = writer_of(mirrors, plan.mounts),
                    variables = base.job_variables(settings)] {
        // A shell finds the files as the job has left them.
        if (std::filesystem::is_symlink(own / "inbox")) return;
        std::filesystem::create_symlink(inbox, own / "inbox");
        write_network();
        write_mirrors();
        if (!driver.empty()) os::capture({{"sudo", "ldconfig", "-X", "/usr/lib"}, variables});
    };
}

}  // namespace ciorch::environment
