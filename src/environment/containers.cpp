// A job's own container, and what all its containers share. The others are in services.cpp and container_steps.cpp.

#include "ciorch/environment/containers.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/environment/container_keys.hpp"
#include "ciorch/environment/container_policy.hpp"
#include "ciorch/environment/gpus.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/protocol/console.hpp"

#include "container_creation.hpp"
#include "container_record.hpp"
#include "images.hpp"
#include "mounted_program.hpp"

namespace ciorch::environment {
namespace {

Path path_in_source(const Path& source, const Path& path, std::string_view key) {
    std::error_code problem;
    Path real = os::canonical(source / path, problem);
    if (problem || !os::is_within(real, source))
        throw Error("'container.build.{}': the repository has no {}", key, path.lexically_normal().string());
    return real;
}

}  // namespace

Strings ContainerNeeds::fixed_ports() const {
    Strings ports;
    if (has_container()) return ports;
    for (const auto& [name, service] : services.members()) {
        for (const expr::Value& port : service["ports"].items()) {
            if (const std::string host = PublishedPort(port.to_string()).host; parse_count(host).value_or(0) > 0)
                ports.push_back(host);
        }
    }
    return ports;
}

JobContainers::JobContainers(const HostSettings& settings, const protocol::JobLayout& layout,
                             const Allocation& allocation)
    : settings_(settings), layout_(layout), allocation_(allocation), name_("ciorch-" + os::random_hex(6)) {}

ContainerEngine JobContainers::engine_for(const std::string& image_with_folder) const {
    const Path file = SupervisorFolder(layout_.job_folder).container_record();
    auto record = ContainerRecord::read(file);
    if (record && image_with_folder.empty()) return record->engine;
    if (!record) {
        record = {value_or_throw(ContainerEngine::find(settings_.options.engine)), name_};
        check_engine(record->engine);  // first, so that one that is down leaves nothing to retry
    }
    record->image = image_with_folder;
    if (!layout_.root.empty()) record->work_folder = layout_.on_machine(layout_.folder);
    record->write(file);
    return record->engine;
}

expr::Value JobContainers::set_up(const ContainerNeeds& needs, const std::vector<os::Mount>& mounts,
                                  const std::function<Path()>& source) const {
    check_container_options(needs.container, settings_.options);
    for (const auto& [name, service] : needs.services.members()) check_container_options(service, settings_.options);
    const ContainerEngine engine = engine_for();
    create_network(engine, name_);

    StringMap ids;
    for (const auto& [name, service] : needs.services.members())
        ids[name] = start_service(name, service, !needs.has_container());
    expr::Object container{{"network", name_}};
    if (needs.has_container()) container.set("id", create_job_container(needs.container, mounts, source));
    expr::Object services;
    for (const auto& [name, id] : ids)
        services.set(name, expr::Object{{"id", id}, {"network", name_}, {"ports", await_service(engine, name, id)}});
    return expr::Object{{"container", std::move(container)}, {"services", std::move(services)}};
}

void JobContainers::obtain_images(const ContainerNeeds& needs, const std::function<Path()>& source) const {
    os::make_folders(SupervisorFolder(layout_.job_folder).root);
    for (const auto& [name, service] : needs.services.members()) obtain_image(service, {});
    if (needs.has_container()) obtain_image(needs.container, source);
}

/// Returns `image`.
std::string JobContainers::note_image(const std::string& name, std::string image) const {
    const Path folder = SupervisorFolder(layout_.job_folder).images();
    const std::string id = engine_for().ask({"image", "inspect", "--format", "{{.Id}}", image}).value_or("");
    os::make_folders(folder);
    os::write_file(folder / sha256_hex(name), fmt::format("{} {}", trim(id), name));
    return image;
}

StringMap JobContainers::image_ids() const {
    StringMap ids;
    for (const Path& file : os::list_folder(SupervisorFolder(layout_.job_folder).images())) {
        const std::string text = os::read_file(file).value_or("");
        ids[text.substr(text.find(' ') + 1)] = text.substr(0, text.find(' '));
    }
    return ids;
}

std::string JobContainers::obtain_image(const expr::Value& container, const std::function<Path()>& source) const {
    const expr::Value& build = container["build"];
    if (!build.is_object()) {
        std::string image = image_of(container);
        pull_image(engine_for(), image, container["credentials"], settings_.folders,
                   SupervisorFolder(layout_.job_folder).root);
        return note_image(image, image);
    }
    const Path root = source();
    const Path context = build["context"].is_null() ? "." : build["context"].to_string();
    // From the context as in Compose, or else from the root as for `docker build`.
    const Path file = build["file"].is_null() ? "Dockerfile" : build["file"].to_string();
    const bool is_in_context = build["file"].is_null() || os::exists(root / context / file);
    ImageRecipe recipe{path_in_source(root, context, "context"),
                       path_in_source(root, is_in_context ? context / file : file, "file"),
                       build["target"].to_string()};
    for (const auto& [name, value] : build["args"].members()) recipe.arguments[name] = value.to_string();
    return note_image("container.build", build_image(engine_for(), recipe, settings_.folders));
}

StringMap JobContainers::gpu_variables() const {
    if (!allocation_.gpus) return {};
    // A container numbers its devices from 0.
    Strings ids = ids_of(*allocation_.gpus);
    for (std::size_t i = 0; i < ids.size(); ++i) {
        if (parse_count(ids[i])) ids[i] = std::to_string(i);
    }
    return {{"CUDA_VISIBLE_DEVICES", join(ids, ",")}};
}

Strings JobContainers::allocation_options(bool has_gpus, bool is_limited) const {
    const Strings ids = has_gpus && allocation_.gpus ? ids_of(*allocation_.gpus) : Strings();
    // CUDA's images ask for all, which an engine whose default runtime is NVIDIA's would give them.
    Strings options{"--label", ContainerRecord{.name = name_}.label(),
                    "--env=NVIDIA_VISIBLE_DEVICES=" + (ids.empty() ? "void" : join(ids, ","))};
    if (engine_for().is_podman()) {
        for (const auto& id : ids) options.push_back("--device=nvidia.com/gpu=" + id);
    } else if (!ids.empty()) {
        check_takes_gpus(engine_for());
        append(options, {"--gpus", fmt::format(R"("device={}")", join(ids, ","))});
    }
    Strings cpus;
    for (const unsigned cpu : allocation_.pinning.cpus) cpus.push_back(std::to_string(cpu));
    if (!cpus.empty()) options.push_back("--cpuset-cpus=" + join(cpus, ","));
    if (allocation_.pinning.node) options.push_back(fmt::format("--cpuset-mems={}", *allocation_.pinning.node));
    if (is_limited && allocation_.memory > 0)
        append(options,
               {fmt::format("--memory={}", allocation_.memory), fmt::format("--memory-swap={}", allocation_.memory)});
    return options;
}

std::string JobContainers::create_job_container(const expr::Value& container, const std::vector<os::Mount>& mounts,
                                                const std::function<Path()>& source) const {
    const std::string image = obtain_image(container, source);
    Strings arguments{"create", "--name", name_};
    append(arguments, options_of(container, true));
    for (const expr::Value& port : container["ports"].items()) append(arguments, {"--publish", port.to_string()});
    arguments.emplace_back("--no-healthcheck");
    append(arguments, mounted_program_arguments(mounts, image, {"job", SupervisorFolder(layout_.job_folder).inbox()}));
    protocol::info("Running in " + image);
    return create_container(engine_for(image), arguments);
}

os::Command JobContainers::attach() const {
    return engine_for().command({"start", "--attach", layout_.containers["container"]["id"].string()});
}

bool JobContainers::ran_out_of_memory() const {
    const std::string& id = layout_.containers["container"]["id"].string();
    return os::exists(SupervisorFolder(layout_.job_folder).memory_kill_mark()) ||
           (!id.empty() && engine_for().has_killed_for_memory(id));
}

}  // namespace ciorch::environment
