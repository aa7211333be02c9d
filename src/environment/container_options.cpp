#include "container_options.hpp"

namespace ciorch::environment {
namespace {

/// They reach nothing outside the container.
bool is_harmless(const std::string& option) {
    static const Strings names{"--add-host",
                               "--cap-drop",
                               "--cpus",
                               "--cpu-shares",
                               "-c",
                               "--dns",
                               "--dns-option",
                               "--dns-search",
                               "--entrypoint",
                               "--expose",
                               "--group-add",
                               "--hostname",
                               "-h",
                               "--init",
                               "--interactive",
                               "-i",
                               "--memory",
                               "-m",
                               "--memory-reservation",
                               "--memory-swap",
                               "--name",
                               "--network-alias",
                               "--no-healthcheck",
                               "--pids-limit",
                               "--platform",
                               "--publish",
                               "-p",
                               "--read-only",
                               "--restart",
                               "--rm",
                               "--shm-size",
                               "--stop-signal",
                               "--stop-timeout",
                               "--tmpfs",
                               "--tty",
                               "-t",
                               "--ulimit",
                               "--user",
                               "-u",
                               "--workdir",
                               "-w",
                               "--env",
                               "-e"};
    return option.starts_with("--health-") || contains(names, option);
}

bool takes_no_value(const std::string& option) {
    return contains(
        {"--init", "--interactive", "-i", "--no-healthcheck", "--read-only", "--rm", "--tty", "-t", "--privileged"},
        option);
}

bool is_host_volume(std::string_view volume) {
    const std::string_view source = volume.substr(0, volume.find(':'));
    return volume.contains(':') && (source.contains('/') || source.starts_with('.') || source.starts_with('~'));
}

void check_option(const std::string& name, const std::string& value, const protocol::EnvironmentOptions& policy) {
    const bool is_volume = name == "-v" || name == "--volume";
    const bool reads_host = contains({"--mount", "--volumes-from", "--env-file", "--label-file", "--cidfile"}, name);
    if (is_volume || reads_host) {
        if (policy.denies_host_mounts && (reads_host || is_host_volume(value)))
            throw Error("this machine does not let containers use its files, as '{} {}' would", name, value);
        return;
    }
    // A variable with no value would come from ciorch's own environment.
    const bool is_safe = name == "-e" || name == "--env" ? value.contains('=') : is_harmless(name);
    if (policy.denies_privileged && !is_safe)
        throw Error("this machine does not allow privileged containers, nor the option '{}'", name);
}

}  // namespace

std::vector<ContainerOption> list_options(const expr::Value& container) {
    Strings given = split_words(container["options"].to_string(), "\"'");
    for (const expr::Value& volume : container["volumes"].items()) {
        if (!volume.to_string().empty()) append(given, {"--volume", volume.to_string()});
    }
    std::vector<ContainerOption> options;
    for (auto word = given.begin(); word != given.end(); ++word) {
        // The engine would take it for the image, and all that follows for its command.
        if (!word->starts_with('-') || *word == "--" || *word == "-")
            throw Error("'{}' in the container's options is no option", *word);
        const std::size_t name_size = word->starts_with("--") ? std::min(word->find('='), word->size()) : 2;
        const std::string name = word->substr(0, name_size);
        std::string value = word->substr(name_size + (word->size() > name_size && (*word)[name_size] == '=' ? 1 : 0));
        Strings words{*word};
        if (takes_no_value(name) && name_size == 2 && value.find_first_not_of("it") != std::string::npos)
            throw Error("write the container's options '{}' one by one", *word);
        const bool has_next = word + 1 != given.end() && (!word[1].starts_with('-') || is_harmless(name));
        if (word->size() == name_size && !takes_no_value(name) && has_next) words.push_back(value = *++word);
        options.push_back({name, std::move(value), std::move(words)});
    }
    return options;
}

ContainerOptions ContainerOptions::read(const expr::Value& container, const protocol::EnvironmentOptions& policy) {
    ContainerOptions options;
    for (const ContainerOption& option : list_options(container)) {
        if (option.asks_for_gpus()) {
            options.asks_for_gpus = true;
            continue;
        }
        check_option(option.name, option.value, policy);
        options.sets_network = options.sets_network || option.name == "--network" || option.name == "--net";
        append(options.words, option.words);
    }
    return options;
}

PublishedPort::PublishedPort(const std::string& text) : container(text.substr(text.rfind(':') + 1)) {
    if (!text.contains(':')) return;
    const std::string outside = text.substr(0, text.rfind(':'));
    host = outside.substr(outside.rfind(':') + 1);
    if (outside.contains(':')) address = outside.substr(0, outside.rfind(':'));
}

std::string PublishedPort::on_any_port() const {
    return address.empty() ? container : fmt::format("{}::{}", address, container);
}

}  // namespace ciorch::environment
