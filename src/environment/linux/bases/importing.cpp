// The root file system of a base, from a tarball or an image.

#include "ciorch/environment/container_engine.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/linux/sandbox.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/console.hpp"

#include "../../images.hpp"
#include "draft.hpp"

namespace ciorch::environment {
namespace {

/// Both are relative to the draft.
void unpack_tar(const Draft& draft, const Path& archive, const Path& folder) {
    draft.run("tar",
              R"(mkdir "$2"; tar --numeric-owner --anchored --exclude='./dev/*' --exclude='dev/*' -C "$2" -xpf "$1")",
              {archive, folder});
}

bool is_real_folder(const Path& path) {
    return std::filesystem::is_directory(std::filesystem::symlink_status(path));
}

/// A layer's names that start with `.wh.` say what goes from `target`, which is empty for a new folder. It follows no
/// link, so that no layer reaches outside.
void apply_removals(const Path& layer, const Path& target) {
    constexpr std::string_view mark = ".wh.";
    for (const auto& name : os::list_names(layer)) {
        if (is_real_folder(layer / name))
            apply_removals(layer / name, !target.empty() && is_real_folder(target / name) ? target / name : "");
        if (!name.starts_with(mark)) continue;
        os::remove_tree(layer / name);
        for (const auto& old : os::list_names(target)) {
            if (name == ".wh..wh..opq" || name.substr(mark.size()) == old) os::remove_tree(target / old);
        }
    }
}

void move_layer(const Path& layer, const Path& target) {
    for (const auto& name : os::list_names(layer)) {
        if (is_real_folder(layer / name) && is_real_folder(target / name)) {
            std::filesystem::permissions(
                target / name, std::filesystem::status(layer / name).permissions() | std::filesystem::perms::owner_all);
            move_layer(layer / name, target / name);
        } else {
            os::remove_tree(target / name);
            std::filesystem::rename(layer / name, target / name);
        }
    }
}

expr::Value read_image_json(const Path& file) {
    const auto value = expr::parse_json(value_or_throw(os::read_file(file)));
    if (!value) throw Error("the image's {} is not JSON", file.filename().string());
    return *value;
}

struct ImageFiles {
    Path config;
    std::vector<Path> layers;
};

/// Of what `docker save` writes.
ImageFiles list_saved_image(const Path& folder) {
    const expr::Value images = read_image_json(os::resolve_in(folder, "manifest.json"));
    if (images.items().size() != 1) throw Error("it holds {}, and not one", count_of(images.items().size(), "image"));
    std::vector<Path> layers;
    for (const expr::Value& layer : images.items()[0]["Layers"].items())
        layers.push_back(os::resolve_in(folder, layer.string()));
    return {os::resolve_in(folder, images.items()[0]["Config"].string()), layers};
}

ImageFiles list_oci_layout(const Path& folder) {
    const auto blob = [&](const expr::Value& descriptor) {
        return os::resolve_in(folder, "blobs/" + replace_all(descriptor["digest"].string(), ":", "/"));
    };
    const std::string own = os::architecture() == "X64" ? "amd64" : os::architecture();
    const auto suits = [&](const expr::Value& each) {
        return each["platform"].is_null() || equals_ignoring_case(each["platform"]["architecture"].string(), own);
    };
    expr::Value manifest = read_image_json(os::resolve_in(folder, "index.json"));
    for (int depth = 0; manifest["layers"].is_null(); ++depth) {
        const auto found = std::ranges::find_if(manifest["manifests"].items(), suits);
        if (found == manifest["manifests"].items().end() || depth > 3) throw Error("it has no image for {}", own);
        manifest = read_image_json(blob(*found));
    }
    std::vector<Path> layers;
    for (const expr::Value& layer : manifest["layers"].items()) layers.push_back(blob(layer));
    return {blob(manifest["config"]), layers};
}

/// That is the draft's folder `image`. Returns its variables.
StringMap unpack_image(const Draft& draft) {
    const Path folder = draft.folder / "image";
    const ImageFiles files = os::exists(folder / "manifest.json") ? list_saved_image(folder) : list_oci_layout(folder);
    draft.run("mkdir", "mkdir root", {});
    const auto apply_layer = [&] {
        apply_removals(draft.folder / "layer", draft.root());
        move_layer(draft.folder / "layer", draft.root());
        os::remove_tree(draft.folder / "layer");
        return std::string();
    };
    for (const Path& layer : files.layers) {
        unpack_tar(draft, layer.lexically_relative(draft.folder), "layer");
        draft.has_all_ids ? os::with_subordinate_ids(apply_layer) : apply_layer();
    }
    StringMap variables;
    const expr::Value about = read_image_json(files.config);
    for (const expr::Value& each : about["config"]["Env"].items()) {
        const std::size_t equals = each.string().find('=');
        if (equals != std::string::npos) variables[each.string().substr(0, equals)] = each.string().substr(equals + 1);
    }
    return variables;
}

/// That is the draft's `archive`.
StringMap import_archive(const Draft& draft) {
    unpack_tar(draft, "archive", "root");
    const bool is_image = os::exists(draft.root() / "oci-layout") || os::exists(draft.root() / "manifest.json");
    if (!is_image) return {};
    draft.run("mv", "rm archive; mv root image; chmod -R a+rX image", {});
    return unpack_image(draft);
}

}  // namespace

StringMap import_file(const Draft& draft, const Path& file) {
    protocol::info("Unpacking " + file.native());
    if (!os::is_folder(file)) {
        os::copy_content(value_or_throw(os::open_to_read(file)).get(), os::create_file(draft.folder / "archive").get(),
                         "the base");
        return import_archive(draft);
    }
    if (!os::exists(file / "oci-layout")) throw Error("it is a folder, and not the layout of an OCI image");
    os::copy_tree(file, draft.folder / "image");
    return unpack_image(draft);
}

StringMap import_image(const Draft& draft, const std::string& image) {
    const ContainerEngine engine = value_or_throw(ContainerEngine::find(draft.settings.options.engine));
    if (engine.is_apptainer()) throw Error("a base from an image needs Docker or Podman; give --base a tarball");
    if (image.starts_with('-')) throw Error("that is not the name of an image");
    pull_image(engine, image, {}, draft.settings.folders, draft.folder);
    protocol::info("Unpacking " + image);
    // By its id, since a name with no tag stands for all of its tags.
    engine.run(
        {"save", "--output", draft.folder / "archive", engine.run({"image", "inspect", "--format", "{{.Id}}", image})});
    return import_archive(draft);
}

}  // namespace ciorch::environment
