#include <algorithm>

#include "ciorch/protocol/conda_spec.hpp"

#include "conda_activation.hpp"
#include "conda_pip.hpp"
#include "conda_use.hpp"
#include "console.hpp"
#include "entries.hpp"

namespace ciorch::builtin {
namespace {

std::string at_version(const std::string& package, const std::string& version) {
    if (version.empty() || version == "*" || version == "latest") return package;
    return package + (version.find_first_of("=<>!~") == 0 ? "" : "=") + version;
}

/// The text of a .condarc: the file's, with the inputs in place of its keys.
std::string settings_of(const Invocation& call, const Strings& channels) {
    const std::string file = call.input("condarc-file");
    expr::Object settings =
        protocol::read_condarc(file, file.empty() ? "" : value_or_throw(os::read_file(input_path(call, file))));
    for (const char* name : {"add-anaconda-token", "add-pip-as-python-dependency", "channel-alias", "channel-priority",
                             "show-channel-urls", "use-only-tar-bz2"}) {
        if (!call.input(name).empty()) settings.set(replace_all(name, "-", "_"), call.input(name));
    }
    if (!channels.empty()) settings.set("channels", expr::Array(channels.begin(), channels.end()));
    return protocol::condarc_text(settings);
}

/// As on GitHub they go into ~/.condarc, where a step's `conda config` can change them, unless that is the user's own.
void configure_conda(const Invocation& call, const protocol::CondaEnvironment& base, const CondaWish& wish) {
    expr::Object own = protocol::read_condarc("condarc", wish.spec.settings);
    if (own.find("always_yes") == nullptr) own.set("always_yes", "true");
    if (!call.input("conda-solver").empty()) own.set("solver", call.choice("conda-solver", {"classic", "libmamba"}));
    if (!base.has_own_condarc) {
        os::write_file(base.prefix / "condarc.yml", protocol::condarc_text(own));
        set_variable("CONDARC", (base.prefix / "condarc.yml").native());
        return;
    }
    const Path file = call.home() / ".condarc";
    const expr::Value users = protocol::read_condarc("~/.condarc", os::read_file(file).value_or(""));
    expr::Object all = users.members();
    for (const auto& [key, value] : own) {
        expr::Array items = value.items();
        if (key != "channels" || !contains(wish.spec.channels, "nodefaults"))
            std::ranges::copy(users[key].items(), std::back_inserter(items));
        all.set(key, value.is_array() ? items : value);
    }
    os::replace_file(file, protocol::condarc_text(all));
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
    wish.spec = resolve_spec(call, wish, call.workspace);
    return wish;
}

}  // namespace

void setup_miniconda(const Invocation& given) {
    const Invocation call = without_users_packages(given);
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
    const protocol::CondaEnvironment base = obtain_environment(call, base_wish, base_owner);
    install_base(call, base);

    configure_conda(call, base, wish);
    if (!call.input("pkgs-dirs").empty())
        set_variable("CONDA_PKGS_DIRS", join(comma_list(call.input("pkgs-dirs")), ","));

    std::string script = fmt::format(". {}\n", shell_quoted((base.prefix / "etc/profile.d/conda.sh").native()));
    const std::string legacy = call.input("auto-activate-base");
    if (!is_base) {
        const Path prefix = obtain_environment(call, wish, "setup-miniconda " + name).prefix;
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
