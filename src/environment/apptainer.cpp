#include "ciorch/environment/apptainer.hpp"

#include <algorithm>

#include "ciorch/environment/container_keys.hpp"
#include "ciorch/environment/container_policy.hpp"
#include "ciorch/environment/job_folder.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/protocol/console.hpp"

#include "mounted_program.hpp"

namespace ciorch::environment {
namespace {

Path apptainer_folder(const Path& job_folder) {
    return SupervisorFolder(job_folder).root / "apptainer";
}

bool sets_variable(const ContainerOption& option) {
    return (option.name == "--env" || option.name == "-e") && option.value.contains('=');
}

bool binds_folder(const ContainerOption& option) {
    return (option.name == "--volume" || option.name == "-v") && option.value.starts_with('/') &&
           option.value.contains(':');
}

/// The job has that in any case: its GPUs, shared memory with no limit of its own, and root.
bool holds_already(const ContainerOption& option) {
    return option.asks_for_gpus() || contains({"--ipc", "--shm-size", "--init"}, option.name) ||
           (contains({"--user", "-u"}, option.name) && contains({"root", "0", "0:0", "root:root"}, option.value)) ||
           (contains({"--network", "--net"}, option.name) && option.value == "host");
}

std::vector<os::Mount> volumes_of(const expr::Value& container) {
    std::vector<os::Mount> mounts;
    for (const ContainerOption& option : list_options(container)) {
        if (!binds_folder(option)) continue;
        const Strings parts = split(option.value, ':');
        const bool is_read_only = parts.size() > 2 && contains(split(parts[2], ','), "ro");
        mounts.push_back({is_read_only ? os::Mount::Kind::readable : os::Mount::Kind::writable, parts[1], parts[0]});
    }
    return mounts;
}

/// With the user's settings for caches and registries, but none that would put more of the machine in the container.
os::Command engine_command(const ContainerEngine& engine, const Strings& arguments) {
    os::Command command = engine.command(arguments);
    std::erase_if(command.env, [](const auto& variable) {
        const std::string& name = variable.first;
        if (!name.starts_with("APPTAINER") && !name.starts_with("SINGULARITY")) return false;
        return !contains({"CACHEDIR", "CONFIGDIR", "TMPDIR", "NO_HTTPS", "NOHTTPS", "UNSQUASH", "USERNS"},
                         name.substr(name.find('_') + 1)) ||
               name.contains("ENV_");
    });
    return command;
}

}  // namespace

void check_for_apptainer(const ContainerNeeds& needs, const HostSettings& settings,
                         const protocol::Assignment& assignment) {
    const expr::Value& container = needs.container;
    if (settings.is_confined)
        throw Error("a job from a fork cannot have a 'container' under Apptainer, which shares this machine's network");
    if (!needs.services.members().empty())
        throw Error("'services' need Docker or Podman, and this machine has Apptainer");
    for (const char* key : {"build", "ports"}) {
        if (container[key].is_object() || !container[key].items().empty())
            throw Error("'container.{}' needs Docker or Podman, and this machine has Apptainer", key);
    }
    for (const ContainerOption& option : list_options(container)) {
        if (holds_already(option)) continue;
        if (!sets_variable(option) && !binds_folder(option))
            throw Error("Apptainer has nothing for the container's option '{}'", printable(join(option.words, " ")));
        option.check(settings.options);
    }
    const std::string image = image_of(container);
    const auto holds_image = [&](const Path& granted) {
        return os::is_within(os::weakly_canonical(image), os::weakly_canonical(granted));
    };
    if (image.starts_with('/') && image != assignment.image && settings.options.denies_host_mounts &&
        std::ranges::none_of(settings.options.readable, holds_image))
        throw Error("the image {} is a file of this machine; grant it with --allow-read", image);
}

void obtain_apptainer_image(const ContainerEngine& engine, const expr::Value& container, const Path& job_folder) {
    const Path folder = apptainer_folder(job_folder);
    for (const char* name : {"changes", "work", "shm"}) os::make_folders(folder / name);
    const std::string image = image_of(container);
    if (image.starts_with('/')) {
        if (!os::exists(image)) throw Error("there is no image {}", image);
        os::create_symlink(image, folder / "image.sif");
    } else {
        // Its own cache keeps the layers and the converted image, and it asks the registry whether the tag has moved.
        const bool has_scheme = image.starts_with("oras://") || image.starts_with("library://");
        os::Command pull =
            engine_command(engine, {"pull", folder / "image.sif", has_scheme ? image : "docker://" + image});
        if (const expr::Value& login = container["credentials"]; login["username"].truthy()) {
            pull.env["APPTAINER_DOCKER_USERNAME"] = login["username"].to_string();
            pull.env["APPTAINER_DOCKER_PASSWORD"] = login["password"].to_string();
        }
        protocol::info("Pulling " + image);
        engine.output_of({"pull"}, os::capture(pull));
    }
    protocol::info("Running in " + image);
}

StringMap option_variables(const expr::Value& container) {
    StringMap variables;
    for (const ContainerOption& option : list_options(container)) {
        const std::size_t equals = option.value.find('=');
        if (sets_variable(option)) variables[option.value.substr(0, equals)] = option.value.substr(equals + 1);
    }
    return variables;
}

os::Command apptainer_command(const SavedContainer& container, const Path& job_folder, std::vector<os::Mount> mounts,
                              bool has_gpus, const Strings& arguments) {
    const Path folder = apptainer_folder(job_folder);
    Strings words{"--quiet", "exec", "--containall", "--no-eval",        "--no-mount", "home,cwd,hostfs,bind-paths",
                  "--pwd",   "/",    "--overlay",    folder / "changes", "--workdir",  folder / "work"};
    if (os::own_identity().user != 0) append(words, {"--fakeroot", "--ignore-fakeroot-command"});
    if (has_gpus) words.emplace_back("--nv");
    mounts.push_back({os::Mount::Kind::writable, "/dev/shm", folder / "shm"});
    mounts.push_back({os::Mount::Kind::readable, "/etc/hosts"});
    const expr::Value keys = expr::Object{{"options", container.options},
                                          {"volumes", expr::Array(container.volumes.begin(), container.volumes.end())}};
    std::ranges::copy(volumes_of(keys), std::back_inserter(mounts));
    std::ranges::copy(program_mounts(), std::back_inserter(mounts));
    for (const os::Mount& mount : mounts) words.push_back(bind_option(mount));
    words.push_back(folder / "image.sif");
    append(words, mounted_program_command());
    words.emplace_back("inside");
    append(words, arguments);
    return engine_command(container.engine, words);
}

}  // namespace ciorch::environment
