#include "ciorch/schedule/machine.hpp"

#include <algorithm>
#include <array>

#include "ciorch/base/glob.hpp"
#include "ciorch/base/units.hpp"

namespace ciorch::schedule {
namespace {

using LabelAlias = std::pair<std::string_view, std::string_view>;

constexpr auto other_systems = std::to_array<LabelAlias>({
    {"WINDOWS", "Windows"},
    {"WIN", "Windows"},
    {"MACOS", "macOS"},
    {"MAC", "macOS"},
    {"OSX", "macOS"},
    {"DARWIN", "macOS"},
    {"FREEBSD", "FreeBSD"},
    {"OPENBSD", "OpenBSD"},
    {"NETBSD", "NetBSD"},
});

constexpr auto architectures = std::to_array<LabelAlias>({
    {"X64", "X64"},
    {"AMD64", "X64"},
    {"ARM64", "ARM64"},
    {"AARCH64", "ARM64"},
    {"ARMV8", "ARM64"},
    {"ARMV9", "ARM64"},
    {"ARMHF", "ARM"},
    {"ARMV7L", "ARM"},
    {"ARM32", "ARM"},
    {"ARMV7", "ARM"},
    {"I386", "X86"},
    {"I686", "X86"},
    {"PPC64LE", "PPC64LE"},
    {"S390X", "S390X"},
    {"RISCV64", "RISCV64"},
});

constexpr auto distributions = std::to_array<std::string_view>(
    {"UBUNTU", "DEBIAN", "FEDORA", "CENTOS", "RHEL", "ROCKY", "ALMALINUX", "ALPINE", "OPENSUSE", "SLES"});

/// "ubuntu-24.04-arm" has the words UBUNTU, 24, 04 and ARM.
Strings words_of(std::string_view label) {
    std::string text = replace_all(replace_all(fold_case(label), "X86_64", "X64"), "X86-64", "X64");
    std::ranges::replace_if(text, [](char c) { return (c < 'A' || c > 'Z') && (c < '0' || c > '9'); }, ' ');
    return split(text, ' ');
}

std::string_view without_version(std::string_view word) {
    return word.substr(0, word.find_last_not_of("0123456789") + 1);
}

std::string_view other_system_in(std::string_view label) {
    for (const auto& word : words_of(label)) {
        const auto* const found = std::ranges::find(other_systems, without_version(word), &LabelAlias::first);
        if (found != other_systems.end()) return found->second;
    }
    return {};
}

std::string_view system_in(std::string_view label) {
    const auto is_linux_word = [](const std::string& word) {
        return word == "LINUX" || std::ranges::count(distributions, without_version(word)) > 0;
    };
    if (const auto other = other_system_in(label); !other.empty()) return other;
    return std::ranges::any_of(words_of(label), is_linux_word) ? "Linux" : "";
}

std::string_view architecture_in(std::string_view label) {
    // On their own these two are GitHub's labels for 32-bit machines; inside a label they name the family.
    if (equals_ignoring_case(label, "arm")) return "ARM";
    if (equals_ignoring_case(label, "x86")) return "X86";
    for (const auto& word : words_of(label)) {
        const auto* const found = std::ranges::find(architectures, word, &LabelAlias::first);
        if (found != architectures.end()) return found->second;
        if (word == "ARM") return "ARM64";
        if (word == "X86") return "X64";
    }
    return {};
}

bool matches_label(std::string_view glob, std::string_view label) {
    return matches_wildcard(fold_case(glob), fold_case(label));
}

bool is_accepted(const Machine& machine, std::string_view label) {
    return contains_ignoring_case(machine.labels, label) ||
           std::ranges::any_of(machine.platforms, [&](const auto& each) { return matches_label(each.first, label); });
}

std::optional<std::string> label_refusal(const Machine& machine, std::string_view label) {
    if (is_accepted(machine, label)) return std::nullopt;
    if (!machine.labels.empty()) return fmt::format("this machine does not have the label '{}'", label);
    if (const auto system = system_in(label); !system.empty() && system != machine.system())
        return fmt::format("'{}' asks for {}, and this machine runs {}", label, system, machine.system());
    if (const auto wanted = architecture_in(label); !wanted.empty() && wanted != machine.architecture)
        return fmt::format("'{}' asks for {}, and this machine is {}", label, wanted, machine.architecture);
    return std::nullopt;
}

/// Whether a label has one of the words, as `linux-gpu` and `cuda12` do, and `no-gpu` does not.
bool has_feature(std::string_view label, const Strings& features) {
    const Strings words = words_of(label);
    for (std::size_t i = 0; i < words.size(); ++i) {
        const bool is_denied = i > 0 && contains({"NO", "NON", "WITHOUT"}, words[i - 1]);
        if (!is_denied && contains(features, std::string(without_version(words[i])))) return true;
    }
    return false;
}

bool leaves_gpus_open(const plan::Demand& demand) {
    return !demand.counts_gpus && demand.resources.gpus == 0;
}

/// Tests that need a GPU often skip themselves without one. A job for `cuda` may only compile.
std::optional<std::string> gpu_label_refusal(const Machine& machine, const plan::Demand& demand) {
    if (!leaves_gpus_open(demand) || machine.hands_out_gpus) return std::nullopt;
    for (const std::string& label : demand.labels) {
        if (has_feature(label, {"GPU", "GPUS"}) && !is_accepted(machine, label))
            return fmt::format(
                "'{0}' asks for a GPU, and ciorch finds none here (see 'ciorch doctor', or run it all the same with "
                "--platform {0}=host)",
                label);
    }
    return std::nullopt;
}

/// Where its UUID is not known, its id is an index such as `1:0`.
bool is_mig_instance(const Gpu& gpu) {
    const Strings numbers = split(gpu.id, ':');
    return gpu.id.starts_with("MIG-") || (numbers.size() == 2 && parse_count(numbers[0]) && parse_count(numbers[1]));
}

std::string_view hint_on_gpus(const Machine& machine, const Resources& wanted) {
    if (machine.gpus.empty()) return " (see 'ciorch doctor', or declare some with --gpu-ids)";
    if (wanted.gpus > 1 && std::ranges::any_of(machine.gpus, is_mig_instance))
        return " (MIG instances do not count, since a CUDA process can use only one)";
    return {};
}

std::optional<std::string> shortage(const Machine& machine, const Resources& wanted) {
    if (const auto& most = machine.pool_limits) {
        const bool fits = wanted.gpus <= most->gpus && wanted.cpus <= most->cpus && wanted.memory <= most->memory;
        return fits ? std::nullopt : std::optional("it asks for more than the pool's limits allow");
    }
    if (const std::size_t count = machine.gpus_for(wanted).size(); wanted.gpus > count) {
        return fmt::format("it asks for {}{}, and this machine has {}{}", count_of(wanted.gpus, "GPU"),
                           wanted.gpu_memory == 0 ? "" : " of " + format_size(wanted.gpu_memory), count,
                           hint_on_gpus(machine, wanted));
    }
    if (wanted.cpus > machine.cpus)
        return fmt::format("it asks for {} CPUs, and this machine has {}", wanted.cpus, machine.cpus);
    if (wanted.numa && machine.node_cpus == 0)
        return "it asks for 'numa', which needs hwloc's library (see 'ciorch doctor')";
    if (wanted.numa && wanted.cpus > machine.node_cpus)
        return fmt::format("it asks for {} CPUs of one memory node, and the largest here has {}", wanted.cpus,
                           machine.node_cpus);
    if (wanted.memory > machine.memory)
        return fmt::format("it asks for {} of memory, and this machine has {}", format_size(wanted.memory),
                           format_size(machine.memory));
    return std::nullopt;
}

}  // namespace

bool names_other_system(const std::string& label) {
    return !other_system_in(label).empty();
}

bool suits(const Gpu& gpu, const Resources& wanted) {
    return gpu.has_memory(wanted.gpu_memory) && (wanted.gpus < 2 || !is_mig_instance(gpu));
}

std::string_view Machine::system() const {
    const std::string_view other = other_system_in(distribution.substr(0, distribution.find('-')));
    return other.empty() ? "Linux" : other;
}

Strings Machine::default_labels() const {
    Strings names{"self-hosted", system() == "Linux" ? "linux" : std::string(system()), architecture};
    // GitHub's `latest` machines are ARM64 for macOS, and X64 for the others.
    if (architecture == (system() == "macOS" ? "ARM64" : "X64"))
        names.emplace_back(system() == "Linux" ? "ubuntu-latest"
                                               : distribution.substr(0, distribution.find('-')) + "-latest");
    if (system() == "Windows") names.push_back(architecture == "ARM64" ? distribution + "-arm" : distribution);
    if (system() == "macOS") names.push_back(architecture == "X64" ? distribution + "-intel" : distribution);
    return names;
}

bool Machine::serves(const std::string& repository) const {
    return covers_repository(repositories, repository) && covers_repository(allowed_repositories, repository);
}

bool Machine::answers_to(const std::string& label) const {
    return !label_refusal(*this, label);
}

std::optional<std::string> Machine::refusal(const plan::Demand& demand) const {
    if (!demand.repository.empty() && !serves(demand.repository)) return "this machine is kept for other repositories";
    for (const std::string& label : demand.labels) {
        if (auto reason = label_refusal(*this, label)) return reason;
    }
    if (auto reason = gpu_label_refusal(*this, demand)) return reason;
    if (auto reason = shortage(*this, resources_for(demand))) return reason;
    if (demand.needs_isolation && !isolates) return "it needs a sandbox, and this machine has none";
    return std::nullopt;
}

Resources Machine::resources_for(const plan::Demand& demand) const {
    Resources wanted = demand.resources;
    const bool offers_gpus = pool_limits ? pool_limits->gpus > 0 : hands_out_gpus;
    const auto names_gpu = [](const std::string& label) { return has_feature(label, {"GPU", "GPUS", "CUDA"}); };
    if (offers_gpus && leaves_gpus_open(demand) && std::ranges::any_of(demand.labels, names_gpu)) wanted.gpus = 1;
    return wanted;
}

std::vector<Gpu> Machine::gpus_for(const Resources& wanted) const {
    std::vector<Gpu> fitting;
    if (wanted.gpus == 0) return fitting;
    for (const Gpu& gpu : gpus) {
        if (suits(gpu, wanted)) fitting.insert(std::ranges::upper_bound(fitting, gpu.memory, {}, &Gpu::memory), gpu);
    }
    return fitting;
}

std::string Machine::image_for(const plan::Demand& demand) const {
    for (const auto& platform : platforms) {
        if (std::ranges::any_of(demand.labels, [&](const auto& label) { return matches_label(platform.first, label); }))
            return platform.second;
    }
    return {};
}

std::string Machine::base_for(const plan::Demand& demand) const {
    const auto has_platform = [&](const std::string& label) {
        return std::ranges::any_of(platforms, [&](const auto& each) { return matches_label(each.first, label); });
    };
    if (!has_bases || contains_ignoring_case(demand.labels, "self-hosted") ||
        std::ranges::any_of(demand.labels, has_platform))
        return {};
    const auto found =
        std::ranges::find_if(demand.labels, [](const auto& label) { return matches_label("ubuntu-*", label); });
    return found == demand.labels.end() ? "" : *found;
}

std::optional<std::string> Machine::stands_in_for(const plan::Demand& demand) const {
    for (const std::string& label : demand.labels) {
        const Strings words = words_of(label);
        const bool names_release =
            std::ranges::any_of(
                words, [](const auto& word) { return std::ranges::count(distributions, without_version(word)) > 0; }) ||
            (words.size() > 1 && contains({"WINDOWS", "MACOS"}, words[0]) && parse_count(words[1]));
        const bool is_this = fold_case(label).contains(fold_case(distribution)) || contains(words, "LATEST");
        if (names_release && !is_this && !is_accepted(*this, label)) return label;
    }
    return std::nullopt;
}

std::string Machine::platform() const {
    return fmt::format("host:{}/{}", distribution, architecture);
}

}  // namespace ciorch::schedule
