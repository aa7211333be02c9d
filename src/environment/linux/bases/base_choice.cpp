// Which base a label gets.

#include <algorithm>

#include "ciorch/environment/bases.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/protocol/console.hpp"

#include "apt_sources.hpp"

namespace ciorch::environment {
namespace {

using SourceKind = BaseSource::Kind;

/// What GitHub means by `ubuntu-latest`.
constexpr std::string_view latest_ubuntu = "24.04";

/// Such as 22.04 for `ubuntu-22.04-arm`, whether or not there is such a release.
std::string version_named_by(const std::string& label) {
    for (const auto& word : split(label, '-')) {
        const Strings numbers = split(word, '.');
        if (numbers.size() == 2 && parse_count(numbers[0]) && parse_count(numbers[1])) return word;
    }
    return std::string(latest_ubuntu);
}

BaseSource ubuntu_for(const std::string& label) {
    const std::string version = version_named_by(label);
    return {SourceKind::ubuntu, contains(ubuntu_versions(), version) ? version : std::string(latest_ubuntu)};
}

/// How long a default that has failed is not tried again. A mirror that is out of reach takes a while to fail.
Duration pause_after_failure(const BaseSource& source) {
    return std::chrono::hours(source.kind == SourceKind::ubuntu ? 24 : 1);
}

/// Empty when that takes work, and it may not.
std::optional<Result<Base>> try_source(const HostSettings& settings, const BaseSource& source, bool may_work) {
    const BaseStore store(settings);
    if (auto base = store.find(source)) return std::move(*base);
    if (auto obstacle = obstacle_to(source, settings)) return std::unexpected(std::move(*obstacle));
    if (!may_work) return std::nullopt;
    try {
        return store.obtain(source);
    } catch (const std::exception& error) {
        if (settings.options.base.empty()) protocol::info(fmt::format("It cannot be built: {}", error.what()));
        // In the words that later jobs will have, so that the run says it once.
        return std::unexpected(obstacle_to(source, settings).value_or(error.what()));
    }
}

}  // namespace

BaseSource BaseSource::parse(const std::string& text, const std::string& label) {
    if (text.empty() || text == "ubuntu") return ubuntu_for(label);
    if (text == "local") return {SourceKind::local};
    if (text.starts_with("ubuntu-") && (text == "ubuntu-latest" || contains(ubuntu_versions(), text.substr(7))))
        return ubuntu_for(text);
    return text.starts_with('/') ? BaseSource{SourceKind::file, text}
                                 : BaseSource{SourceKind::image, replace_all(text, "docker://", "")};
}

std::string BaseSource::name() const {
    if (kind == SourceKind::local) return "local";
    return kind == SourceKind::ubuntu ? "ubuntu-" + detail : detail;
}

std::string BaseSource::identity(const HostSettings& settings) const {
    switch (kind) {
        case SourceKind::ubuntu:
            return join({name(), settings.options.ubuntu_mirror, settings.options.ubuntu_keyring}, "\n");
        case SourceKind::local: return "local " + os::distribution();
        case SourceKind::image: return "image " + detail;
        case SourceKind::file: break;
    }
    const Path file = os::is_folder(detail) ? Path(detail) / "index.json" : Path(detail);
    return fmt::format("file {} {} {}", detail, os::size_of(file), os::modified_at(file));
}

std::optional<std::string> BaseSource::lack(const HostSettings& settings) const {
    const std::string path = os::environment_variable("PATH");
    if (!is_bootstrapped()) return std::nullopt;
    if (!os::find_program("apt-get", path)) return "this machine has no apt; give --base a tarball or an image";
    if (!os::find_program("mmdebstrap", path)) return "there is no mmdebstrap on the PATH; install that package";
    // A mirror of the user's own may be signed with a key that the machine's apt trusts.
    if (kind == SourceKind::ubuntu && settings.options.ubuntu_mirror.empty() && !os::exists(ubuntu_keyring(settings)))
        return "this machine lacks Ubuntu's keys; install the package ubuntu-keyring, or give --ubuntu-keyring";
    return std::nullopt;
}

std::vector<BaseSource> base_sources(const HostSettings& settings, const std::string& label) {
    std::vector sources{BaseSource::parse(settings.options.base, label)};
    if (settings.options.base.empty()) sources.push_back({SourceKind::local});
    return sources;
}

std::optional<std::string> obstacle_to(const BaseSource& source, const HostSettings& settings) {
    const BaseStore store(settings);
    if (store.read(source)) return std::nullopt;
    if (auto lack = source.lack(settings)) return lack;
    const auto failure =
        settings.options.base.empty() ? store.recent_failure(source, pause_after_failure(source)) : std::nullopt;
    return failure ? std::optional(fmt::format("{} ('ciorch base build {}' tries again)", *failure, source.name()))
                   : std::nullopt;
}

Strings ubuntu_labels(const HostSettings& settings) {
    Strings labels;
    if (!settings.uses_sandbox || settings.options.base == "host") return labels;
    const BaseStore store(settings);
    for (const auto& version : ubuntu_versions()) {
        const std::string label = "ubuntu-" + version;
        const auto gives_it = [&](const BaseSource& source) {
            if (obstacle_to(source, settings)) return false;
            if (source.kind == SourceKind::ubuntu) return source.detail == version;
            if (source.kind == SourceKind::local) return os::distribution() == label;
            return store.read(source).value_or(Base()).distribution == label;
        };
        if (std::ranges::any_of(base_sources(settings, label), gives_it))
            labels.push_back(settings.architecture == "X64" ? label : label + "-arm");
    }
    return labels;
}

std::optional<BaseChoice> choose_base(const HostSettings& settings, const std::string& label, bool may_work) {
    const bool is_default = settings.options.base.empty();
    Strings failures;
    std::string last_failure;
    for (const BaseSource& source : base_sources(settings, label)) {
        auto base = try_source(settings, source, may_work);
        if (!base) return std::nullopt;
        if (*base) {
            if ((*base)->distribution == "ubuntu-" + version_named_by(label)) return BaseChoice{**base};
            if (failures.empty())
                failures.push_back(is_default ? "ciorch has no base of that release"
                                              : "--base has chosen " + source.name());
            return BaseChoice{**base, join(failures, "; ")};
        }
        const std::string failure = fmt::format("the base {} cannot be built: {}", source.name(), base->error());
        if (!is_default) throw Error("{}", failure);
        if (std::exchange(last_failure, base->error()) != base->error()) failures.push_back(failure);
    }
    return BaseChoice{std::nullopt, join(failures, "; ")};
}

}  // namespace ciorch::environment
