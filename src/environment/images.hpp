#pragma once

// All of it says on standard output what takes time, and throws Error.

#include "ciorch/environment/container_engine.hpp"
#include "ciorch/environment/settings.hpp"

namespace ciorch::environment {

/// Pulls it, since its tag may have moved, unless it is one that the user has given the engine. What took `credentials`
/// serves no job that cannot pull it too. They are kept in `scratch` meanwhile.
void pull_image(const ContainerEngine& engine, const std::string& image, const expr::Value& credentials,
                const Folders& folders, const Path& scratch);

struct ImageRecipe {
    Path context;
    Path dockerfile;
    std::string target;
    StringMap arguments;
};

/// Returns the image's name. It is built once for each distinct content of the recipe, whoever asks at the same time.
std::string build_image(const ContainerEngine& engine, const ImageRecipe& recipe, const Folders& folders);

std::size_t remove_idle_images(const Folders& folders, Timestamp since);

}  // namespace ciorch::environment
