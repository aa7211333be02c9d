#include "conda_file.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/workflow/load.hpp"
#include "ciorch/workflow/plain_yaml.hpp"

namespace ciorch::builtin {
namespace {

using expr::Value;

std::string package_name_of(std::string_view spec) {
    if (const auto channel_end = spec.rfind("::"); channel_end != std::string_view::npos)
        spec.remove_prefix(channel_end + 2);
    return fold_case(spec.substr(0, spec.find_first_of(" =<>!~[")));
}

void read_spec_lines(std::string_view text, CondaWish& wish) {
    for (const auto& line : nonblank_lines(text)) {
        if (!line.starts_with('#') && line != "@EXPLICIT")
            wish.spec.packages.emplace_back(trim(line.substr(0, line.find(" #"))));
    }
}

void read_lock(const Value& document, std::string_view architecture, CondaWish& wish) {
    const std::string platform = architecture == "X64"     ? "linux-64"
                                 : architecture == "ARM64" ? "linux-aarch64"
                                                           : "linux-ppc64le";
    for (const Value& package : document["package"].items()) {
        if (package["platform"].string() != platform ||
            (package["category"].truthy() && package["category"].string() != "main"))
            continue;
        const std::string& md5 = package["hash"]["md5"].string();
        if (package["manager"].string() == "pip") {
            wish.pip.push_back(package["name"].string() + " @ " + package["url"].string());
        } else {
            wish.spec.packages.push_back(package["url"].string() + (md5.empty() ? "" : "#" + md5));
        }
    }
    if (wish.spec.packages.empty()) throw Error("it locks nothing for {}", platform);
}

void read_dependency(const Value& dependency, CondaWish& wish) {
    if (dependency.is_string()) wish.spec.packages.push_back(dependency.string());
    if (dependency.is_array()) throw Error("a dependency is a list");
    for (const auto& [key, value] : dependency.members()) {
        if (key == "pip") {
            if (!value.is_array() && !value.is_null()) throw Error("'pip' must be a list");
            for (const Value& line : value.items()) {
                if (!line.is_string()) throw Error("an entry of 'pip' is {}", describe(line.kind()));
                wish.pip.push_back(line.string());
            }
        } else if (key == "sel(linux)" || key == "sel(unix)") {
            read_dependency(value, wish);
        } else if (!key.starts_with("sel(")) {
            throw Error("the dependency '{}' is neither a package nor 'pip'", key);
        }
    }
}

void read_environment(const Value& document, CondaWish& wish) {
    if (!document["dependencies"].is_array()) throw Error("it has no list of 'dependencies'");
    if (document["channels"].truthy() && !document["channels"].is_array()) throw Error("'channels' must be a list");
    wish.name = document["name"].string();
    for (const Value& channel : document["channels"].items()) wish.spec.channels.push_back(channel.string());
    for (const Value& dependency : document["dependencies"].items()) read_dependency(dependency, wish);
    for (const auto& [name, value] : document["variables"].members()) wish.variables[name] = value.string();
    if (!wish.pip.empty() && std::ranges::count(wish.spec.packages, "PIP", package_name_of) == 0)
        wish.spec.packages.emplace_back("pip");
}

}  // namespace

CondaWish CondaWish::read(const Path& file, std::string_view architecture) {
    const std::string name = file.filename();
    const std::string bytes = value_or_throw(os::read_file(file, workflow::largest_file + 1));
    if (bytes.size() > workflow::largest_file) throw Error("{} is larger than the limit of 4 MiB", name);
    CondaWish wish{.folder = file.parent_path()};
    if (file.extension() != ".yml" && file.extension() != ".yaml") {
        read_spec_lines(decode_text_file(bytes), wish);
        return wish;
    }
    const Value document = value_or_throw(workflow::read_plain_yaml(name, bytes));
    try {
        if (document["package"].is_array()) {
            read_lock(document, architecture, wish);
        } else {
            read_environment(document, wish);
        }
    } catch (const Error& error) {
        throw Error("{}: {}", name, error.what());
    }
    return wish;
}

void CondaWish::override_with(const Strings& packages) {
    std::erase_if(spec.packages, [&](const std::string& own) {
        return !own.contains("://") && std::ranges::count(packages, package_name_of(own), package_name_of) > 0;
    });
    append(spec.packages, packages);
}

}  // namespace ciorch::builtin
