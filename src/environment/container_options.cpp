#include <algorithm>
#include <cctype>
#include <functional>

#include "ciorch/environment/container_keys.hpp"
#include "ciorch/environment/container_policy.hpp"
#include "ciorch/protocol/console.hpp"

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
                               "--health-cmd",
                               "--health-interval",
                               "--health-retries",
                               "--health-start-interval",
                               "--health-start-period",
                               "--health-timeout",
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
    return contains(names, option);
}

bool takes_no_value(const std::string& option) {
    return contains(
        {"--init", "--interactive", "-i", "--no-healthcheck", "--read-only", "--rm", "--tty", "-t", "--privileged"},
        option);
}

bool is_volume(const std::string& option) {
    return option == "-v" || option == "--volume";
}

/// Whether it is `PATH` or `NAME:PATH`, with no mode that takes a path of the machine, as Podman's `upperdir` does.
bool is_engines_volume(const std::string& volume) {
    const Strings parts = split(volume, ':');
    if (parts.size() == 1) return volume.starts_with('/');
    const auto is_of_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-'; };
    const auto is_plain_mode = [](const std::string& mode) { return contains({"ro", "rw", "z", "Z", "nocopy"}, mode); };
    return parts.size() <= 3 && !parts[0].empty() && parts[0][0] != '.' && std::ranges::all_of(parts[0], is_of_name) &&
           (parts.size() == 2 || std::ranges::all_of(split(parts[2], ','), is_plain_mode));
}

void check_option(const std::string& name, const std::string& value, const protocol::EnvironmentOptions& policy) {
    const bool reads_host = contains({"--mount", "--volumes-from", "--env-file", "--label-file", "--cidfile"}, name);
    if (is_volume(name) || reads_host) {
        if (policy.denies_host_mounts && (reads_host || !is_engines_volume(value)))
            throw Error(
                "this machine does not let containers use its files, as '{} {}' would; its owner can grant that with "
                "--allow-host-mounts",
                name, value);
        return;
    }
    // A variable with no value would come from ciorch's own environment.
    const bool is_safe = name == "-e" || name == "--env" ? value.contains('=') : is_harmless(name);
    if (policy.denies_privileged && !is_safe)
        throw Error(
            "this machine does not allow privileged containers, nor the option '{}'; its owner can grant that with "
            "--allow-privileged",
            name);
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
            throw Error("'{}' in the container's options is not an option", *word);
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

void ContainerOption::check(const protocol::EnvironmentOptions& policy) const {
    if (!asks_for_gpus()) check_option(name, value, policy);
}

void check_container_options(const expr::Value& container, const protocol::EnvironmentOptions& policy) {
    for (const ContainerOption& option : list_options(container)) option.check(policy);
}

/// ciorch's own come last, and so win. They alone give it GPUs.
Strings JobContainers::options_of(const expr::Value& container, bool takes_allocation) const {
    check_container_options(container, settings_.options);
    std::vector<ContainerOption> options = list_options(container);
    const bool asks_for_gpus = std::erase_if(options, std::mem_fn(&ContainerOption::asks_for_gpus)) > 0;
    if (asks_for_gpus && (!allocation_.gpus || allocation_.gpus->empty()))
        protocol::warn(
            "the container gets no GPU, whatever its options say; ask for one with 'resources: {gpus: 1}' or the label "
            "'gpu=1'");
    Strings words;
    bool sets_network = false;
    for (const auto& [name, value, as_written] : options) {
        sets_network = sets_network || name == "--network" || name == "--net";
        // The engine's other volumes hold its owner's data or another job's, and may stand for any folder of the
        // machine.
        const bool is_kept_apart = settings_.options.denies_host_mounts && is_volume(name) && value.contains(':');
        append(words, is_kept_apart ? Strings{"--volume", name_ + "-" + value} : as_written);
    }
    if (!sets_network) append(words, {"--network", name_});
    append(words, allocation_options(takes_allocation || asks_for_gpus, takes_allocation));
    return words;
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
