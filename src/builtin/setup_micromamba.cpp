#include "ciorch/base/encoding.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/protocol/conda_spec.hpp"

#include "conda_activation.hpp"
#include "conda_certificates.hpp"
#include "conda_pip.hpp"
#include "conda_use.hpp"
#include "console.hpp"
#include "entries.hpp"

namespace ciorch::builtin {
namespace {

void add_wish(const CondaWish& more, CondaWish& wish) {
    wish.is_lock = more.pip.empty() ? wish.is_lock : more.is_lock && (wish.is_lock || wish.pip.empty());
    append(wish.spec.packages, more.spec.packages);
    append(wish.spec.channels, more.spec.channels);
    append(wish.pip, more.pip);
    for (const auto& [name, value] : more.variables) wish.variables[name] = value;
    if (wish.folder.empty()) wish.folder = more.folder;
    if (wish.name.empty()) wish.name = more.name;
}

void apply_create_arguments(const Invocation& call, CondaWish& wish) {
    const Strings words = split_words(call.input("create-args"), "\"'");
    const StringMap switches{{"--strict-channel-priority", "strict"}, {"--no-channel-priority", "disabled"}};
    Strings packages;
    Strings channels;
    for (auto word = words.begin(); word != words.end(); ++word) {
        const std::string option = word->substr(0, word->find('='));
        const auto take_value = [&] {
            if (word->contains('=')) return word->substr(option.size() + 1);
            if (word + 1 == words.end()) throw Error("'{}' in 'create-args' needs a value", option);
            return *++word;
        };
        if (!word->starts_with('-')) {
            packages.push_back(*word);
        } else if (option == "-c" || option == "--channel") {
            channels.push_back(take_value());
        } else if (option == "-n" || option == "--name") {
            wish.name = take_value();
        } else if (option == "-f" || option == "--file") {
            add_wish(CondaWish::read(input_path(call, take_value()), call.site.architecture), wish);
        } else if (option == "--override-channels") {
            channels.emplace_back("nodefaults");
        } else if (option == "--channel-priority" || switches.contains(option)) {
            expr::Object settings = protocol::read_condarc("condarc", wish.spec.settings);
            settings.set("channel_priority", switches.contains(option) ? switches.at(option) : take_value());
            wish.spec.settings = protocol::condarc_text(settings);
        } else if (!contains({"-y", "--yes", "-q", "--quiet", "-v", "-vv", "--verbose"}, option)) {
            throw Error(
                "ciorch does not take '{}' in 'create-args'; it takes packages, channels, files and channel priorities",
                option);
        }
    }
    wish.override_with(packages);
    wish.spec.channels.insert(wish.spec.channels.begin(), channels.begin(), channels.end());
}

Path obtain_micromamba(const Invocation& call) {
    const std::string place = call.input("micromamba-binary-path");
    if (!call.flag("download-micromamba")) {
        const auto found = os::find_program(place.empty() ? "micromamba" : input_path(call, place).native(),
                                            value_of(call.env, "PATH"));
        if (!found) throw Error("'download-micromamba' is false, and there is no micromamba");
        return *found;
    }
    const std::string version = split(call.input("micromamba-version"), '-').front();  // as in 1.5.8-0
    const auto environment = provide_environment(
        call,
        {.packages = {version.empty() || version == "latest" ? "micromamba" : "micromamba=" + version},
         .owner = "setup-micromamba"},
        false);
    const Path link = place.empty() ? os::make_unique_folder(call.site.folder, "_micromamba-bin-") / "micromamba"
                                    : input_path(call, place);
    os::make_folders(link.parent_path());
    if (!os::exists(link)) std::filesystem::create_symlink(environment.prefix / "bin/micromamba", link);
    return link;
}

void write_run_shell(const Invocation& call, const Path& micromamba, const Path& environment) {
    const Path file = os::make_unique_folder(call.site.folder, "_micromamba-shell-") / "micromamba-shell";
    os::write_file(file, fmt::format("#!/bin/sh\nexec {} run --prefix {} bash --noprofile --norc -eo pipefail \"$@\"\n",
                                     shell_quoted(micromamba.native()), shell_quoted(environment.native())));
    std::filesystem::permissions(file, std::filesystem::perms::owner_exec, std::filesystem::perm_options::add);
    add_to_path(file.parent_path().native());
}

}  // namespace

void setup_micromamba(const Invocation& given) {
    const Invocation call = without_users_packages(given);
    warn_of_idle_inputs(call, {"micromamba-url"});
    const std::string file = call.input("environment-file");
    const std::string condarc = call.input("condarc-file");
    if (!condarc.empty() && !call.input("condarc").empty()) throw Error("'condarc' cannot go with 'condarc-file'");
    CondaWish wish =
        file.empty() || file == "false" ? CondaWish() : CondaWish::read(input_path(call, file), call.site.architecture);
    wish.spec.settings = condarc.empty() ? call.input("condarc")
                                         : decode_text_file(value_or_throw(os::read_file(input_path(call, condarc))));
    apply_create_arguments(call, wish);
    if (!call.input("environment-name").empty()) wish.name = call.input("environment-name");
    if (wish.name.empty() && !wish.spec.packages.empty())
        throw Error("the environment needs a name, in 'environment-name' or in its file");

    const Path micromamba = obtain_micromamba(call);
    const Path root = call.input("micromamba-root-path").empty() ? call.site.folder / "_micromamba"
                                                                 : input_path(call, call.input("micromamba-root-path"));
    os::make_folders(root);
    add_to_path(micromamba.parent_path().native());
    set_variable("MAMBA_EXE", micromamba.native());
    set_variable("MAMBA_ROOT_PREFIX", root.native());
    set_variable("MAMBA_ALWAYS_COPY", "true");
    use_package_caches(call);
    // A root that the workflow names may outlive the job, which the certificates' file does not.
    if (call.input("micromamba-root-path").empty()) os::write_file(root / ".condarc", certificates_setting(call, root));
    if (!wish.spec.settings.empty()) {
        os::write_file(root / "condarc.yml", wish.spec.settings + "\n");
        set_variable("CONDARC", (root / "condarc.yml").native());
    }

    std::string script = fmt::format(R"sh(case ${{BASH_VERSION:+bash}}${{ZSH_VERSION:+zsh}} in
    bash) eval "$({0} shell hook --shell bash)" ;;
    zsh) eval "$({0} shell hook --shell zsh)" ;;
    *) eval "$({0} shell hook --shell posix)" ;;
esac
)sh",
                                     shell_quoted(micromamba.native()));
    if (!wish.name.empty()) {
        wish.spec = resolve_spec(call, wish, call.workspace);
        // As `micromamba create` does, a second use of the name starts afresh.
        std::error_code none;
        const std::string owner =
            (root / wish.name).native() + std::filesystem::read_symlink(root / "envs" / wish.name, none).native();
        const Path prefix = obtain_environment(call, wish, owner).prefix;
        const Path link = name_environment(call, root, wish.name, prefix);
        // It goes by where the link leads.
        script += fmt::format("micromamba activate {} || exit\nCONDA_DEFAULT_ENV={}\n", shell_quoted(link.native()),
                              shell_quoted(wish.name));
        set_output("environment-path", prefix.native());
        if (call.flag("generate-run-shell")) write_run_shell(call, micromamba, link);
    }
    const Strings shells = split_words(call.input("init-shell"));
    run_in_login_shells(call, contains(shells, "bash") || contains(shells, "zsh") ? script : "");
}

}  // namespace ciorch::builtin
