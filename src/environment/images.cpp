#include "images.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/console.hpp"

namespace ciorch::environment {
namespace {

constexpr std::string_view built_prefix = "localhost/ciorch-build:";

std::string registry_of(const std::string& image) {
    const std::string first = image.substr(0, image.find('/'));
    const bool is_host =
        image.contains('/') && (first.find_first_of(".:") != std::string::npos || first == "localhost");
    return is_host && !contains({"docker.io", "index.docker.io"}, first) ? first : "https://index.docker.io/v1/";
}

/// The user's configuration with this one login, so that it never reaches the user's own files.
void write_login(const Path& folder, const std::string& image, const expr::Value& credentials) {
    const std::string given = os::environment_variable("DOCKER_CONFIG");
    const Path users = given.empty() ? os::home_folder() / ".docker" : Path(given);
    const expr::Value config =
        expr::parse_json(os::read_file(users / "config.json").value_or("")).value_or(expr::Value());
    const std::string login = base64(credentials["username"].to_string() + ":" + credentials["password"].to_string());
    const expr::Object auths{{registry_of(image), expr::Object{{"auth", login}}}};
    os::write_file(
        folder / "config.json",
        expr::to_json(expr::Object{{"auths", auths}, {"currentContext", config["currentContext"].string()}}));
    if (os::exists(users / "contexts")) os::create_directory_symlink(users / "contexts", folder / "contexts");
}

std::optional<std::string> id_of(const ContainerEngine& engine, const std::string& image) {
    return engine.ask({"image", "inspect", "--format", "{{.Id}}", image});
}

/// As opposed to an answer about the image or the login, which would be the same the next time.
bool is_registry_failure(std::string_view error) {
    constexpr std::array signs{"TIMEOUT",         "CONNECTION RESET",    "EOF",
                               "TOOMANYREQUESTS", "TOO MANY REQUESTS",   "INTERNAL SERVER ERROR",
                               "BAD GATEWAY",     "SERVICE UNAVAILABLE", "GATEWAY TIME-OUT"};
    const std::string folded = fold_case(error);
    return std::ranges::any_of(signs, [&](const char* sign) { return folded.contains(sign); });
}

/// GitHub's runner tries three times too.
void pull_patiently(const ContainerEngine& engine, const std::string& image) {
    const Strings arguments{"pull", "--quiet", image};
    for (const int seconds : {1, 8}) {  // NOLINT(clang-analyzer-deadcode.DeadStores): it does not follow exceptions
        try {
            engine.run(arguments);
            return;
        } catch (const Error& error) {
            if (!is_registry_failure(error.what())) throw;
            protocol::info(fmt::format("{}; trying again", error.what()));
        }
        std::this_thread::sleep_for(std::chrono::seconds(seconds));
    }
    engine.run(arguments);
}

void add_content(Sha256& hash, const Path& path) {
    const auto status = os::symlink_status(path);
    const bool is_program = (status.permissions() & std::filesystem::perms::owner_exec) != std::filesystem::perms::none;
    hash.add(fmt::format("{}/{}", static_cast<int>(status.type()), is_program));
    if (std::filesystem::is_symlink(status)) {
        hash.add(sha256_hex(os::read_symlink(path).native()));
    } else if (std::filesystem::is_regular_file(status)) {
        hash.add(os::sha256_of(value_or_throw(os::open_to_read(path)).get()));
    } else if (std::filesystem::is_directory(status)) {
        for (const Path& entry : os::list_folder(path)) {
            if (entry.filename() == ".git") continue;
            hash.add(sha256_hex(entry.filename().native()));
            add_content(hash, entry);
        }
        hash.add("/");
    }
}

}  // namespace

void pull_image(const ContainerEngine& engine, const std::string& image, const expr::Value& credentials,
                const Folders& folders, const Path& scratch) {
    if (image.starts_with('-')) throw Error("'{}' is not the name of an image", image);
    const bool logs_in = credentials["username"].truthy() && credentials["password"].truthy();
    // It has the id that ciorch has last pulled, and whether that took a workflow's login.
    const Path record = folders.environments / "pulls" / sha256_hex(image);
    const auto note = [](const std::string& id, bool took_login) { return id + (took_login ? " login" : ""); };
    const std::string noted = os::read_file(record).value_or("");
    const auto present = logs_in ? std::nullopt : id_of(engine, image);
    const bool may_use_present = present && noted != note(*present, true);
    if (may_use_present && (noted != note(*present, false) || image.contains('@'))) return;

    protocol::info("Pulling " + image);
    const os::TemporaryFolder login(scratch, "login-");
    ContainerEngine puller = engine;
    if (logs_in) {
        write_login(login.path(), image, credentials);
        puller.variables["DOCKER_CONFIG"] = login.path();
        puller.variables["REGISTRY_AUTH_FILE"] = login.path() / "config.json";
    }
    try {
        pull_patiently(puller, image);
    } catch (const Error& error) {
        if (!may_use_present) throw;
        protocol::warn(fmt::format("the image {} is used as it was last pulled: {}", image, error.what()));
        return;
    }
    const std::string id = id_of(engine, image).value_or("");
    // What was to be had with no login stays so.
    if (noted == note(id, false)) return;
    os::make_folders(record.parent_path());
    os::replace_file(record, note(id, logs_in));
}

std::string build_image(const ContainerEngine& engine, const ImageRecipe& recipe, const Folders& folders) {
    Sha256 hash;
    add_content(hash, recipe.context);
    add_content(hash, recipe.dockerfile);
    hash.add(json::write(std::pair(recipe.target, recipe.arguments)));
    const std::string tag = to_hex(hash.finish()).substr(0, 24);
    std::string image = std::string(built_prefix) + tag;

    const Path record = folders.environments / "images" / tag;
    const os::FileLock turn = os::lock_folder(record, os::LockMode::exclusive);
    os::replace_file(record / "engine", json::write(engine));
    if (id_of(engine, image)) return image;
    protocol::info("Building " + image);
    Strings arguments{"build", "--force-rm", "--tag", image, "--file", recipe.dockerfile};
    if (!recipe.target.empty()) arguments.push_back("--target=" + recipe.target);
    for (const auto& [name, value] : recipe.arguments)
        arguments.push_back(fmt::format("--build-arg={}={}", name, value));
    arguments.push_back(recipe.context);
    engine.show(arguments, "build the image of " + recipe.dockerfile.filename().string());
    return image;
}

std::size_t remove_idle_images(const Folders& folders, Timestamp since) {
    std::size_t removed = 0;
    for (const Path& record : os::list_folder(folders.environments / "images")) {
        const os::FileLock turn = os::try_lock(record, os::LockMode::exclusive);
        const auto engine = json::try_read<ContainerEngine>(os::read_file(record / "engine").value_or(""));
        if (!turn || !engine || os::modified_at(record / "engine") > since) continue;
        // The engine refuses for an image that a container has.
        if (!os::exists(engine->program) ||
            !engine->ask({"rmi", std::string(built_prefix) + record.filename().native()}))
            continue;
        os::remove_tree(record / "engine");
        ++removed;
    }
    return removed;
}

}  // namespace ciorch::environment
