// A failed job's container, for a shell.

#include "ciorch/environment/containers.hpp"

#include "container_record.hpp"
#include "mounted_program.hpp"

namespace ciorch::environment {

std::uint64_t JobContainers::size_of_changes() const {
    const std::string& id = layout_.containers["container"]["id"].string();
    const auto size = engine_for().ask({"container", "inspect", "--size", "--format", "{{.SizeRw}}", id});
    return parse_count(size.value_or("")).value_or(0);
}

SavedContainer JobContainers::save(const expr::Value& container, const std::optional<Path>& image_record) const {
    const std::string& id = layout_.containers["container"]["id"].string();
    SavedContainer saved{.engine = engine_for(), .options = container["options"].to_string()};
    for (const expr::Value& volume : container["volumes"].items()) saved.volumes.push_back(volume.to_string());
    if (!image_record) {
        saved.image = saved.engine.run({"container", "inspect", "--format", "{{.Image}}", id});
        return saved;
    }
    saved.image = "localhost/ciorch-failed:" + name_;
    ContainerRecord{saved.engine, name_, saved.image}.write(*image_record);
    saved.engine.run({"commit", id, saved.image});
    return saved;
}

os::Command JobContainers::prepare_shell(const SavedContainer& saved, const std::vector<os::Mount>& mounts,
                                         const Path& start_file, bool has_terminal) const {
    if (!saved.engine.ask({"image", "inspect", "--format", "{{.Id}}", saved.image}))
        throw Error("the cell's image is gone, or its engine does not answer (see 'ciorch doctor')");
    ContainerRecord{saved.engine, name_, saved.image}.write(SupervisorFolder(layout_.job_folder).container_record());
    saved.engine.run({"network", "create", name_});

    Strings arguments{"run", "--name", name_, "--interactive"};
    append(arguments, options_of(expr::Object{{"options", saved.options},
                                              {"volumes", expr::Array(saved.volumes.begin(), saved.volumes.end())}},
                                 true));
    append(arguments, {has_terminal ? "--tty=true" : "--tty=false", "--no-healthcheck"});
    append(arguments, mounted_program_arguments(mounts, saved.image, {"shell", start_file}));
    return saved.engine.command(arguments);
}

}  // namespace ciorch::environment
