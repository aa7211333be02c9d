#include "scene_file.hpp"

#include "ciorch/base/json_codec.hpp"

#include "step_run.hpp"

namespace ciorch::runner {

void leave_scene(const Place& place) {
    Job& job = place.job;
    try {
        Scene scene = job.scene ? *job.scene : Scene{.variables = variables_of_process(place, place.scope(), false)};
        const Masker& masker = job.log.masker();
        scene.step = masker.mask(scene.step);
        scene.folder = masker.mask(scene.folder.native());
        for (const auto& [name, value] : scene.variables) {
            const bool is_given = job.assignment.env.contains(name) && value_of(job.assignment.env, name) == value;
            if (is_given || masker.occurs_in(value) || masker.occurs_in(name))
                scene.withheld.push_back(masker.mask(name));
        }
        std::erase_if(scene.variables,
                      [&](const auto& variable) { return contains(scene.withheld, masker.mask(variable.first)); });
        job.files.make(Scene::file_in(job.site.folder), json::write(scene));
    } catch (const std::exception& error) {
        place.log->debug(fmt::format("the job's variables are not kept for a shell: {}", error.what()));
    }
}

}  // namespace ciorch::runner
