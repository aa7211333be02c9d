#include "conda_file.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/protocol/conda_spec.hpp"
#include "ciorch/workflow/load.hpp"
#include "ciorch/workflow/plain_yaml.hpp"

#include "conda_layout.hpp"

namespace ciorch::builtin {
namespace {

using expr::Value;

void read_spec_lines(std::string_view text, CondaRequest& request) {
    for (const auto& line : nonblank_lines(text)) {
        if (!line.starts_with('#') && line != "@EXPLICIT")
            request.spec.packages.emplace_back(trim(line.substr(0, line.find(" #"))));
    }
}

bool is_in_main(const Value& package) {
    const expr::Array& categories = package["categories"].items();
    if (categories.empty()) return !package["category"].truthy() || package["category"].string() == "main";
    return std::ranges::count(categories, "main", &Value::string) > 0;
}

void read_locked_package(const Value& package, CondaRequest& request) {
    const std::string& url = package["url"].string();
    const std::string& md5 = package["hash"]["md5"].string();
    const std::string& sha256 = package["hash"]["sha256"].string();
    if (package["manager"].string() != "pip") {
        const std::string& hash = md5.empty() ? sha256 : md5;
        request.spec.packages.push_back(url + (hash.empty() ? "" : "#" + hash));
        return;
    }
    // For a repository it is the commit, which the URL has too.
    const bool is_checked = !sha256.empty() && !url.substr(0, url.find(':')).contains('+');
    const std::string hash = fmt::format("{}sha256={}", url.contains('#') ? '&' : '#', sha256);
    request.pip.push_back(package["name"].string() + " @ " + url + (is_checked ? hash : ""));
}

void read_lock(const Value& document, std::string_view architecture, CondaRequest& request) {
    const std::string platform = conda_platform(architecture);
    Strings main;
    Strings others;
    for (const Value& package : document["package"].items()) {
        if (package["platform"].string() != platform) continue;
        const bool is_main = is_in_main(package);
        Strings& names = is_main ? main : others;
        if (!contains(names, package["name"].string())) names.push_back(package["name"].string());
        if (is_main) read_locked_package(package, request);
    }
    std::erase_if(others, [&](const std::string& name) { return contains(main, name); });
    request.left_out = std::move(others);
    request.is_lock = true;
    if (request.spec.packages.empty()) throw Error("it locks no packages for {}", platform);
}

void read_dependency(const Value& dependency, CondaRequest& request) {
    if (dependency.is_string()) request.spec.packages.push_back(dependency.string());
    if (dependency.is_array()) throw Error("a dependency is a list");
    for (const auto& [key, value] : dependency.members()) {
        if (key == "pip") {
            if (!value.is_array() && !value.is_null()) throw Error("'pip' must be a list");
            for (const Value& line : value.items()) {
                if (!line.is_string()) throw Error("an entry of 'pip' is {}", describe(line.kind()));
                request.pip.push_back(line.string());
            }
        } else if (key.starts_with("sel(") && selects_this_system(key.substr(4, key.size() - 5))) {
            read_dependency(value, request);
        } else if (!key.starts_with("sel(")) {
            throw Error("the dependency '{}' is neither a package nor 'pip'", key);
        }
    }
}

void read_environment(const Value& document, CondaRequest& request) {
    if (!document.is_object()) throw Error("it is not a mapping");
    if (const Value& dependencies = document["dependencies"]; !dependencies.is_array()) {
        if (dependencies.truthy()) throw Error("'dependencies' must be a list");
        const Strings known{"name", "channels", "dependencies", "variables", "prefix"};
        for (const auto& key : document.members().keys()) {
            if (!contains(known, key)) throw Error("it has no 'dependencies', but '{}'{}", key, suggest(key, known));
        }
    }
    if (document["channels"].truthy() && !document["channels"].is_array()) throw Error("'channels' must be a list");
    request.name = document["name"].string();
    for (const Value& channel : document["channels"].items()) request.spec.channels.push_back(channel.string());
    for (const Value& dependency : document["dependencies"].items()) read_dependency(dependency, request);
    for (const auto& [name, value] : document["variables"].members()) request.variables[name] = value.string();
    if (!request.pip.empty() && std::ranges::count(request.spec.packages, "PIP", package_name_of) == 0)
        request.spec.packages.emplace_back("pip");
}

}  // namespace

std::string package_name_of(std::string_view spec) {
    if (const auto channel_end = spec.rfind("::"); channel_end != std::string_view::npos)
        spec.remove_prefix(channel_end + 2);
    return fold_case(spec.substr(0, spec.find_first_of(" =<>!~[")));
}

bool is_yaml_file(const Path& file) {
    return contains({".YML", ".YAML"}, fold_case(file.extension().native()));
}

CondaRequest CondaRequest::read(const Path& file, std::string_view architecture) {
    const std::string name = file.filename();
    const std::string bytes = value_or_throw(os::read_file(file, workflow::largest_file + 1));
    if (bytes.size() > workflow::largest_file) throw Error("{} is larger than the limit of 4 MiB", name);
    CondaRequest request{.folder = file.parent_path()};
    if (!is_yaml_file(file)) {
        read_spec_lines(decode_text_file(bytes), request);
        return request;
    }
    const Value document = value_or_throw(workflow::read_plain_yaml(name, bytes));
    try {
        if (document["package"].is_array()) {
            read_lock(document, architecture, request);
        } else {
            read_environment(document, request);
        }
    } catch (const Error& error) {
        throw Error("{}: {}", name, error.what());
    }
    return request;
}

bool CondaRequest::is_exact() const {
    return !spec.packages.empty() && std::ranges::all_of(spec.packages, protocol::is_package_file);
}

void CondaRequest::override_with(const Strings& packages) {
    std::erase_if(spec.packages, [&](const std::string& own) {
        return !own.contains("://") && std::ranges::count(packages, package_name_of(own), package_name_of) > 0;
    });
    append(spec.packages, packages);
}

}  // namespace ciorch::builtin
