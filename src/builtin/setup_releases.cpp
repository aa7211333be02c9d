#include "setup_releases.hpp"

#include <limits>

#include "console.hpp"

namespace ciorch::builtin {
namespace {

constexpr std::uint64_t newest_number = std::numeric_limits<std::uint64_t>::max();

/// Workflows pin releases by their commits.
constexpr std::string_view setup_release_commits =
    // setup-miniconda
    "11ae174=2.0.0 73b9a80=2.0.1 2362d93=2.1.0 35d1405=2.1.1 3b0f250=2.2.0 9f54435=2.3.0 2defc80=3.0.0 11b5629=3.0.1 "
    "392cf34=3.0.2 0301788=3.0.3 a426040=3.0.4 d2e6a04=3.1.0 505e639=3.1.1 8352349=3.2.0 fc2d68f=3.3.0 bce0bd8=4.0.0 "
    "8ee1f36=4.0.1 "
    // setup-micromamba
    "97ab381=1.0.0 e9e7308=1.0.1 f0ef657=1.1.0 778218f=1.1.1 63849fa=1.1.2 d058085=1.1.3 49f5426=1.2.0 1887e3a=1.2.1 "
    "ca12d78=1.3.0 b9b7347=1.4.0 5d5dbeb=1.4.1 724b32f=1.4.2 875557d=1.4.3 2b72821=1.4.4 54d4d59=1.5.0 db1df3b=1.6.0 "
    "8752438=1.7.0 85a34ff=1.7.1 e820223=1.7.3 8767fb7=1.8.0 4225001=1.8.1 f8b8a1e=1.9.0 59b1132=1.10.0 "
    "4b9113a=1.11.0 617811f=2.0.0 ab6bf8b=2.0.1 06375d8=2.0.2 068f1ab=2.0.3 0dea637=2.0.4 b09ef9b=2.0.5 7f29b8b=2.0.6 "
    "add3a49=2.0.7 d7c9bd8=3.0.0 "
    // setup-python
    "0ebf233=3.0.0 9c644ca=3.1.0 21c0493=3.1.1 98f2ad0=3.1.2 48e4ac7=3.1.3 3542bca=3.1.4 d09bd5e=4.0.0 c4e89fa=4.1.0 "
    "b55428b=4.2.0 13ae5bb=4.3.0 2c3dd9e=4.3.1 5ccb29d=4.4.0 d27e3f3=4.5.0 57ded4d=4.6.0 bd6b4b6=4.6.1 61a6322=4.7.0 "
    "65d7f2d=4.7.1 b64ffca=4.8.0 3605726=4.9.0 7f4fc3e=4.9.1 0a5c615=5.0.0 82c7e63=5.1.0 39cd149=5.1.1 f677139=5.2.0 "
    "0b93645=5.3.0 4237552=5.4.0 8d9ed9a=5.5.0 a26af69=5.6.0 e797f83=6.0.0 83679a8=6.1.0 a309ff8=6.2.0 ece7cb0=6.3.0 "
    "5fda3b9=7.0.0 "
    // setup-node
    "9ced9a4=3.0.0 5b52f09=3.1.0 56337c4=3.1.1 17f8bd9=3.2.0 eeb10cf=3.3.0 5b949b5=3.4.0 2fddd88=3.4.1 969bd26=3.5.0 "
    "8c91899=3.5.1 64ed1c7=3.6.0 e33196f=3.7.0 bea5baf=3.8.0 5e21ff4=3.8.1 1a4442c=3.8.2 dbe1369=3.9.0 3235b87=3.9.1 "
    "8f152de=4.0.0 b39b52d=4.0.1 60edb5d=4.0.2 1e60f62=4.0.3 0a44ba7=4.0.4 39370e3=4.1.0 1d0ff46=4.2.0 cdca736=4.3.0 "
    "49933ea=4.4.0 a0853c2=5.0.0 2028fbc=6.0.0 395ad32=6.1.0 6044e13=6.2.0 53b8394=6.3.0 48b55a0=6.4.0 2499707=6.5.0 "
    "8207627=7.0.0 ";

/// Empty for a ref that names no release.
std::string_view setup_version_of(std::string_view ref) {
    constexpr std::size_t commit_length = 40;
    constexpr std::size_t short_length = 7;
    if (ref.starts_with('v')) return ref.substr(1, ref.find('-') - 1);
    if (ref.size() != commit_length) return {};
    const std::size_t at = setup_release_commits.find(std::string(ref.substr(0, short_length)) + "=");
    if (at == std::string_view::npos) return {};
    const std::string_view rest = setup_release_commits.substr(at + short_length + 1);
    return rest.substr(0, rest.find(' '));
}

}  // namespace

SetupRelease::SetupRelease(std::string_view ref) : numbers_(parse(setup_version_of(ref), newest_number)) {}

SetupRelease::Numbers SetupRelease::parse(std::string_view version, std::uint64_t for_missing) {
    Strings parts = split(version, '.');
    Numbers numbers{};
    parts.resize(numbers.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers.at(i) = parse_count(parts[i]).value_or(for_missing);
    return numbers;
}

bool SetupRelease::is_before(std::string_view version) const {
    return numbers_ < parse(version, 0);
}

Invocation SetupRelease::without_unknown_inputs(Invocation call, std::initializer_list<InputHistory> inputs,
                                                bool is_quiet) const {
    // An unknown commit may be of any age.
    if (numbers_.front() == newest_number) return call;
    expr::Object kept = call.inputs.members();
    for (const InputHistory& input : inputs) {
        if (!is_before(input.added) && (input.removed.empty() || is_before(input.removed))) continue;
        if (const std::string value = call.input(input.name); !is_quiet && !value.empty() && value != input.neutral)
            warn(fmt::format("the action has no input '{}' at {}, so it has no effect", input.name, call.ref));
        kept.set(std::string(input.name), std::string(input.neutral));
    }
    call.inputs = std::move(kept);
    return call;
}

}  // namespace ciorch::builtin
