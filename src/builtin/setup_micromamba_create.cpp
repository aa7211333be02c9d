#include "setup_micromamba_create.hpp"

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

void set_channel_priority(CondaRequest& request, const std::string& priority) {
    expr::Object settings = protocol::read_condarc("condarc", request.spec.settings);
    settings.set("channel_priority", priority);
    request.spec.settings = protocol::condarc_text(settings);
}

/// Returns the first word that the request cannot express, or nothing.
std::string apply_create_arguments(const Strings& words, CondaRequest& request) {
    const StringMap priorities{{"--strict-channel-priority", "strict"}, {"--no-channel-priority", "disabled"}};
    const bool is_exact = request.is_exact();
    Strings channels;
    for (auto word = words.begin(); word != words.end(); ++word) {
        const std::string option = word->substr(0, word->find('='));
        const bool has_value = word->contains('=') || word + 1 != words.end();
        const auto take_value = [&] { return word->contains('=') ? word->substr(option.size() + 1) : *++word; };
        if (!word->starts_with('-')) {
            if (is_exact || word->find_first_of("\"'\n") != std::string::npos) return *word;
            request.spec.packages.push_back(*word);  // beside the file's, so that both must hold
        } else if ((option == "-c" || option == "--channel") && has_value) {
            channels.push_back(take_value());
        } else if (option == "--override-channels" && request.spec.channels.empty()) {
            channels.emplace_back("nodefaults");
        } else if (option == "--channel-priority" && has_value) {
            set_channel_priority(request, take_value());
        } else if (priorities.contains(option)) {
            set_channel_priority(request, priorities.at(option));
        } else if (!contains({"-y", "--yes", "-q", "--quiet", "-v", "-vv", "--verbose"}, *word)) {
            return *word;
        }
    }
    request.spec.channels.insert(request.spec.channels.begin(), channels.begin(), channels.end());
    return {};
}

}  // namespace

void create_with_micromamba(const Invocation& call, const std::string& settings, const Path& prefix) {
    CondaRequest request = read_environment_file(call);
    request.spec.settings = settings;
    const std::string reason =
        prefix.filename() == "base" ? "base" : apply_create_arguments(create_arguments(call), request);
    if (reason.empty()) {
        request.spec = resolve_spec(call, request, call.workspace);
        create_environment(call, request, prefix);
        return;
    }
    info(fmt::format("Because of '{}', the job's micromamba creates the environment, which is not cached",
                     printable(reason)));
    Strings argv{value_of(call.env, "MAMBA_EXE"), "create", "-y", "-r", value_of(call.env, "MAMBA_ROOT_PREFIX")};
    if (call.has("environment-file")) append(argv, {"-f", call.input("environment-file")});
    if (call.has("environment-name")) append(argv, {"-n", call.input("environment-name")});
    append(argv, create_arguments(call));
    append(argv, {"--log-level", call.input("log-level", "warning")});
    run_or_throw({argv, call.env, call.workspace}, "micromamba");
}

}  // namespace ciorch::builtin
