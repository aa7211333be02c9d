#include "setup_micromamba_create.hpp"

#include <algorithm>

#include "ciorch/protocol/conda_spec.hpp"

#include "conda_use.hpp"
#include "console.hpp"

namespace ciorch::builtin {
namespace {

/// No shell reads them, so quotes and line ends are part of a word.
Strings create_arguments(const Invocation& call) {
    Strings words = split(call.input("create-args"), ' ');
    std::erase(words, "");
    return words;
}

void set_channel_priority(CondaWish& wish, const std::string& priority) {
    expr::Object settings = protocol::read_condarc("condarc", wish.spec.settings);
    settings.set("channel_priority", priority);
    wish.spec.settings = protocol::condarc_text(settings);
}

/// Returns the first word that the wish cannot express, or nothing.
std::string apply_create_arguments(const Strings& words, CondaWish& wish) {
    const StringMap priorities{{"--strict-channel-priority", "strict"}, {"--no-channel-priority", "disabled"}};
    const bool is_exact = wish.is_exact();
    Strings channels;
    for (auto word = words.begin(); word != words.end(); ++word) {
        const std::string option = word->substr(0, word->find('='));
        const bool has_value = word->contains('=') || word + 1 != words.end();
        const auto take_value = [&] { return word->contains('=') ? word->substr(option.size() + 1) : *++word; };
        if (!word->starts_with('-')) {
            if (is_exact || word->find_first_of("\"'\n") != std::string::npos) return *word;
            wish.spec.packages.push_back(*word);  // beside the file's, so that both must hold
        } else if ((option == "-c" || option == "--channel") && has_value) {
            channels.push_back(take_value());
        } else if (option == "--override-channels" && wish.spec.channels.empty()) {
            channels.emplace_back("nodefaults");
        } else if (option == "--channel-priority" && has_value) {
            set_channel_priority(wish, take_value());
        } else if (priorities.contains(option)) {
            set_channel_priority(wish, priorities.at(option));
        } else if (!contains({"-y", "--yes", "-q", "--quiet", "-v", "-vv", "--verbose"}, *word)) {
            return *word;
        }
    }
    wish.spec.channels.insert(wish.spec.channels.begin(), channels.begin(), channels.end());
    return {};
}

void run_micromamba_create(const Invocation& call) {
    Strings argv{value_of(call.env, "MAMBA_EXE"), "create", "-y", "-r", value_of(call.env, "MAMBA_ROOT_PREFIX")};
    if (!call.input("environment-file").empty()) append(argv, {"-f", call.input("environment-file")});
    if (!call.input("environment-name").empty()) append(argv, {"-n", call.input("environment-name")});
    append(argv, create_arguments(call));
    append(argv, {"--log-level", call.input("log-level").empty() ? "warning" : call.input("log-level")});
    run_or_throw({argv, call.env, call.workspace}, "micromamba");
}

}  // namespace

void create_with_micromamba(const Invocation& call, const std::string& settings, const Path& prefix) {
    const std::string file = call.input("environment-file");
    CondaWish wish = file.empty() ? CondaWish() : CondaWish::read(input_path(call, file), call.site.architecture);
    wish.spec.settings = settings;
    const std::string reason =
        prefix.filename() == "base" ? "base" : apply_create_arguments(create_arguments(call), wish);
    if (!reason.empty()) {
        info(fmt::format("Because of '{}', the job's micromamba creates the environment, which is not cached",
                         printable(reason)));
        run_micromamba_create(call);
        return;
    }
    wish.spec = resolve_spec(call, wish, call.workspace);
    create_environment(call, wish, prefix);
}

}  // namespace ciorch::builtin
