#include "ciorch/base/encoding.hpp"
#include "ciorch/expr/json.hpp"

#include "conda_use.hpp"
#include "console.hpp"
#include "entries.hpp"

namespace ciorch::builtin {
namespace {

Strings comma_list(const std::string& text) {
    return nonblank_lines(replace_all(text, ",", "\n"));
}

std::string at_version(const std::string& package, const std::string& version) {
    if (version.empty() || version == "*" || version == "latest") return package;
    return package + (version.find_first_of("=<>!~") == 0 ? "" : "=") + version;
}

/// The text of a .condarc: the file's, with the inputs in place of its keys.
std::string settings_of(const Invocation& call, const Strings& channels) {
    StringMap keys;
    for (const char* name : {"add-anaconda-token", "add-pip-as-python-dependency", "channel-alias", "channel-priority",
                             "show-channel-urls", "use-only-tar-bz2"}) {
        const std::string value = call.input(name);
        if (!value.empty())
            keys[replace_all(name, "-", "_")] = value == "true" || value == "false" ? value : expr::to_json(value);
    }
    if (!channels.empty()) keys["channels"] = expr::to_json(expr::Array(channels.begin(), channels.end()));
    std::string text;
    const std::string file = call.input("condarc-file");
    bool is_replaced = false;
    for (const auto& line :
         split(file.empty() ? "" : decode_text_file(value_or_throw(os::read_file(input_path(call, file)))), '\n')) {
        if (line.find_first_of(" -#") != 0 && !line.empty())
            is_replaced = keys.contains(line.substr(0, line.find(':')));
        if (!is_replaced && !line.empty()) text += line + "\n";
    }
    for (const auto& [key, value] : keys) text += fmt::format("{}: {}\n", key, value);
    return text;
}

Strings base_packages(const Invocation& call) {
    Strings packages{at_version("conda", call.input("conda-version"))};
    const bool has_mamba =
        call.flag("use-mamba") ||
        !(call.input("mamba-version") + call.input("miniforge-version") + call.input("miniforge-variant")).empty();
    if (has_mamba) packages.push_back(at_version("mamba", call.input("mamba-version")));
    if (!call.input("conda-build-version").empty())
        packages.push_back(at_version("conda-build", call.input("conda-build-version")));
    return packages;
}

CondaWish wish_of(const Invocation& call) {
    const std::string file = call.input("environment-file");
    CondaWish wish = file.empty() ? CondaWish() : CondaWish::read(input_path(call, file), call.site.architecture);
    const bool is_locked = !wish.spec.packages.empty() && wish.spec.packages.front().contains("://");
    if (const std::string python = call.input("python-version"); !python.empty()) {
        if (is_locked) throw Error("'python-version' cannot go with an environment file of exact packages");
        wish.override_with({at_version("python", python)});
    }
    Strings channels = comma_list(call.input("channels"));
    for (const auto& channel : wish.spec.channels) {
        if (!contains(channels, channel)) channels.push_back(channel);
    }
    if (call.flag("conda-remove-defaults") && !contains(channels, "defaults")) channels.emplace_back("nodefaults");
    wish.spec.channels = channels;
    std::erase(channels, "nodefaults");
    wish.spec.settings = settings_of(call, channels);
    return wish;
}

}  // namespace

void setup_miniconda(const Invocation& call) {
    warn_of_idle_inputs(call, {"installer-url", "installation-dir"});
    if (const std::string wanted =
            replace_all(replace_all(call.input("architecture"), "x86_64", "x64"), "aarch64", "arm64");
        !wanted.empty() && !equals_ignoring_case(wanted, call.site.architecture)) {
        throw Error("the architecture is {}, and this machine is {}", wanted, call.site.architecture);
    }
    CondaWish wish = wish_of(call);
    const std::string name = call.input("activate-environment");
    const bool is_base = name.empty() || name == "base";
    CondaWish base_wish = is_base ? wish : CondaWish();
    base_wish.override_with(base_packages(call));
    const protocol::CondaEnvironment base = obtain_environment(call, base_wish);
    install_base(call, base);

    std::string settings = wish.spec.settings + "always_yes: true\n";
    if (!call.input("conda-solver").empty())
        settings += fmt::format("solver: {}\n", call.choice("conda-solver", {"classic", "libmamba"}));
    const Path condarc = base.prefix / "condarc.yml";
    os::write_file(condarc, wish.spec.settings.contains("always_yes") ? wish.spec.settings : settings);
    set_variable("CONDARC", condarc.native());
    if (!call.input("pkgs-dirs").empty())
        set_variable("CONDA_PKGS_DIRS", join(comma_list(call.input("pkgs-dirs")), ","));

    std::string script = fmt::format(". {}\n", shell_quoted((base.prefix / "etc/profile.d/conda.sh").native()));
    const std::string legacy = call.input("auto-activate-base");
    if (!is_base) {
        if (wish.spec.packages.empty()) wish.spec.settings += "# " + name;  // or all empty environments would be one
        const Path prefix = obtain_environment(call, wish).prefix;
        const Path link = name_environment(call, base.prefix, name, prefix);
        if (!wish.name.empty() && wish.name != name && !wish.name.contains('/'))
            name_environment(call, base.prefix, wish.name, prefix);
        script += fmt::format("conda activate {} || exit\n", shell_quoted(link.native()));
    } else if (name == "base" || call.flag(legacy.empty() ? "auto-activate" : "auto-activate-base")) {
        script += "conda activate base || exit\n";
    }
    run_in_login_shells(call, call.flag("run-init") ? script : "");
}

}  // namespace ciorch::builtin
