#include "apt_sources.hpp"

#include <algorithm>

#include "ciorch/environment/bases.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"

namespace ciorch::environment {
namespace {

constexpr auto ubuntu_releases = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"20.04", "focal"}, {"22.04", "jammy"}, {"24.04", "noble"}, {"26.04", "resolute"}});

struct AptLine {
    std::string text() const { return fmt::format("deb {} {} {}\n", url, suite, join(components, " ")); }

    std::string url;
    std::string suite;
    Strings components;
};

/// A list of mirrors stands for its first.
std::string plain_url(const std::string& url) {
    constexpr std::string_view list = "mirror+file:";
    if (!url.starts_with(list)) return url;
    const Path file = without_trailing_slashes(url.substr(list.size()));
    for (const auto& line : nonblank_lines(os::read_file(file).value_or(""))) {
        if (!line.starts_with('#')) return split(line, '\t').front();
    }
    return url;
}

/// Those that are reached over the network.
std::vector<AptLine> machines_lines() {
    const os::Captured listing = os::capture({{"apt-get", "indextargets", "--no-release-info", "--format",
                                               "$(REPO_URI) $(RELEASE) $(COMPONENT)", "Created-By: Packages"},
                                              os::environment_variables()});
    std::vector<AptLine> lines;
    for (const auto& text : nonblank_lines(listing.output)) {
        const Strings words = split(text, ' ');
        const std::string url = plain_url(words[0]);
        if (words.size() != 3 || !url.starts_with("http")) continue;
        auto line = std::ranges::find_if(lines, [&](auto& each) { return each.url == url && each.suite == words[1]; });
        if (line == lines.end()) line = lines.insert(line, {url, words[1]});
        if (!contains(line->components, words[2])) line->components.push_back(words[2]);
    }
    return lines;
}

/// Empty when the mirror has no such suite. `problem` gets why.
Strings components_at(const std::string& mirror, const std::string& suite, const Path& scratch, std::string& problem) {
    for (const char* name : {"InRelease", "Release"}) {
        const Path file = scratch / fmt::format("{}-{}", suite, name);
        const os::Captured done =
            os::capture({{"/usr/lib/apt/apt-helper", "-o", "Acquire::Retries=0", "-o", "Acquire::http::Timeout=8", "-o",
                          "APT::Sandbox::User=root", "download-file",
                          fmt::format("{}/dists/{}/{}", without_trailing_slashes(mirror), suite, name), file},
                         os::environment_variables()},
                        {}, std::chrono::seconds(30));
        for (const auto& line : nonblank_lines(os::read_file(file).value_or(""))) {
            if (line.starts_with("Components:")) return split_words(line.substr(line.find(':') + 1));
        }
        const Strings errors = nonblank_lines(done.errors);
        problem = errors.empty() ? mirror + " is no mirror of packages" : replace_all(errors[0], "E: ", "");
        if (!problem.contains("404")) break;
    }
    return {};
}

std::string usual_ubuntu_mirror() {
    if (value_of(os::release(), "ID") == "ubuntu") return local_sources().mirror;
    return os::architecture() == "X64" ? "http://archive.ubuntu.com/ubuntu" : "http://ports.ubuntu.com/ubuntu-ports";
}

}  // namespace

Strings ubuntu_versions() {
    Strings versions;
    for (const auto& [version, suite] : ubuntu_releases) versions.emplace_back(version);
    return versions;
}

AptSources local_sources() {
    const StringMap release = os::release();
    const bool is_ubuntu = release.contains("UBUNTU_CODENAME");
    AptSources sources{
        .suite = value_of(release, is_ubuntu ? "UBUNTU_CODENAME" : "VERSION_CODENAME"),
        .keyring = fmt::format("/usr/share/keyrings/{}-archive-keyring.gpg", is_ubuntu ? "ubuntu" : "debian")};
    const std::vector<AptLine> lines = machines_lines();
    const auto has = [&](const std::string& url, const std::string& suite) {
        return std::ranges::any_of(lines, [&](const auto& line) { return line.url == url && line.suite == suite; });
    };
    // Others offer packages for the same suite, but not its updates.
    for (const AptLine& line : lines) {
        if (line.suite != sources.suite || !contains(line.components, "main")) continue;
        if (sources.mirror.empty() ||
            (!has(sources.mirror, line.suite + "-updates") && has(line.url, line.suite + "-updates")))
            sources.mirror = line.url;
    }
    if (sources.mirror.empty()) throw Error("this machine's apt has no HTTP mirror of '{}'", sources.suite);
    for (const AptLine& line : lines) {
        const bool is_main = line.url == sources.mirror && line.suite == sources.suite;
        if (is_main || line.suite == sources.suite + "-updates" || line.suite == sources.suite + "-security")
            sources.lines += line.text();
    }
    return sources;
}

Path ubuntu_keyring(const HostSettings& settings) {
    const std::string& chosen = settings.options.ubuntu_keyring;
    return chosen.empty() ? "/usr/share/keyrings/ubuntu-archive-keyring.gpg" : chosen;
}

AptSources ubuntu_sources(const std::string& version, const HostSettings& settings, const Path& scratch) {
    const protocol::EnvironmentOptions& options = settings.options;
    AptSources sources{.suite = std::string(
                           std::ranges::find(ubuntu_releases, version, [](auto& each) { return each.first; })->second),
                       .mirror = options.ubuntu_mirror.empty() ? usual_ubuntu_mirror() : options.ubuntu_mirror,
                       .keyring = ubuntu_keyring(settings)};
    if (!sources.mirror.starts_with("http")) throw Error("the mirror {} is not an HTTP URL", sources.mirror);
    for (const char* pocket : {"", "-updates", "-security"}) {
        std::string problem;
        const AptLine line{sources.mirror, sources.suite + pocket,
                           components_at(sources.mirror, sources.suite + pocket, scratch, problem)};
        if (!line.components.empty()) sources.lines += line.text();
        if (sources.lines.empty()) throw Error("{}", problem);
    }
    return sources;
}

std::string apt_network_settings() {
    if (!os::find_program("apt-config", os::environment_variable("PATH"))) return {};
    std::string text;
    for (const auto& line : nonblank_lines(os::capture({{"apt-config", "dump"}, os::environment_variables()}).output)) {
        const std::string name = fold_case(line.substr(0, line.find(' ')));
        const bool is_proxy = name.contains("::PROXY") && !name.contains("DETECT");
        if (name.starts_with("ACQUIRE::") && (is_proxy || name.contains("::CHECK-") || name.contains("::FORCEIPV")))
            text += line + "\n";
    }
    return text;
}

}  // namespace ciorch::environment
