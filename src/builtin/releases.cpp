// Which release of an original a `uses` names, and which inputs that release has.

#include <algorithm>
#include <array>
#include <limits>

#include "ciorch/builtin/actions.hpp"
#include "ciorch/git/git.hpp"

namespace ciorch::builtin {
namespace {

struct PinnedReleases {
    std::string_view repository;
    std::string_view tag;
    /// The first eight digits of the commits of that release, and of those before it that behave the same here.
    std::string_view commits;
};

constexpr auto pinned_releases = std::to_array<PinnedReleases>({
    {"actions/checkout", "v1.2.0", "af513c7a 0b496e91 50fbc622"},
    {"actions/checkout", "v2.7.0",
     "722adc63 01aecccf 86f86b36 aabbfeb2 b4483ade 28c7f3d2 2036a08e a81bbbf8 5a4ac900 1e204e9a ec3a7ce1 f25a3a9f "
     "7884fcad e2f20e63 dc323e67 ee0669bd"},
    {"actions/checkout", "v2.8.0", "0717577d"},
    {"actions/checkout", "v3.0.2", "a12a3943 dcd71f64 2541b129"},
    {"actions/checkout", "v3.5.2", "93ea575c 755da8c3 ac593985 24cb9080 8f4b7f84 83b70616 8e5e7e5a"},
    {"actions/checkout", "v3.5.3", "c85c95e3"},
    {"actions/checkout", "v3.6.0", "f43a0e5f"},
    {"actions/checkout", "v3.7.0", "a37ce912"},
    {"actions/checkout", "v4.0.0", "1e31de52"},
    {"actions/checkout", "v4.1.2", "8ade135a b4ffde65 9bb56186"},
    {"actions/checkout", "v4.3.1",
     "1d96c772 0ad4b8fa 44c2b7a8 a5ac7e51 692973e3 d632683d eef61447 11bd7190 08eba0b2 34e11487"},
    {"actions/checkout", "v4.4.0", "11d5960a"},
    {"actions/checkout", "v5.0.1", "08c6903c 93cb6efe"},
    {"actions/checkout", "v5.1.0", "fbc6f399"},
    {"actions/checkout", "v6.0.1", "1af3b93b 8e8c483d"},
    {"actions/checkout", "v6.0.3", "de0fac2e df4cb1c0"},
    {"actions/upload-artifact", "v2.3.1",
     "34462968 97b7dace ebad382c 5f948bc1 c8879bf5 268d7547 58740802 27bce4ee 726a6dcd e448a9b8 ee69f02b 27121b0b "
     "da838ae9 82c141cc"},
    {"actions/upload-artifact", "v3.1.3", "6673cd05 3cea5372 83fd05a3 0b7f8abb a8a3f3ad"},
    {"actions/upload-artifact", "v3.2.1", "9ee08a3b 672174a5 ff15f030 c24449f3"},
    {"actions/upload-artifact", "v4.1.0", "c7d193f3 1eb3cb2b"},
    {"actions/upload-artifact", "v4.3.6", "694cdabd 26f96dfa 5d5d22a3 1746f4ab 65462800 0b2256b8 89ef406d 834a144e"},
    {"actions/upload-artifact", "v6.0.0",
     "50769540 604373da 84480863 b4b15b8c 6f51ac03 65c4c4a1 4cec3d8a ea165f8d 330a01c4 b7c566a7"},
    {"actions/download-artifact", "v1.0.0", "18f0f591"},
    {"actions/download-artifact", "v3.1.0",
     "1de1dea8 1ac47ba4 381af06b 80d2d402 b3cedea9 c3f5d00c f8e41fbf f144d3c3 4a7a7112 158ca71f 3be87be1 f023be2c "
     "cbed621e fb598a63 9782bd6a 9bc31d5c a9bc5e6e ad191675"},
    {"actions/download-artifact", "v4.0.0", "7a1cd321"},
    {"actions/download-artifact", "v4.2.1",
     "f44cd7b4 6b208ae0 eaceaf80 87c55149 c850b930 8caf195a 9c19ed7f 65a9edc5 fa0a91b8 cc203385 b14cf4c9 95815c38"},
    {"actions/download-artifact", "v4.3.0", "d3f86a10"},
    {"actions/download-artifact", "v7.0.0", "634f93cb 018cc2cf 37930b1c"},
});

struct LaterInput {
    std::string_view repository;
    std::string_view name;
    Release since;
};

constexpr auto later_inputs = std::to_array<LaterInput>({
    {"actions/checkout", "github-server-url", {3, 1}},
    {"actions/checkout", "sparse-checkout", {3, 5, 3}},
    {"actions/checkout", "fetch-tags", {3, 6}},
    {"actions/checkout", "filter", {4, 1}},
    {"actions/checkout", "ssh-user", {4, 1, 3}},
    {"actions/cache", "fail-on-cache-miss", {3, 2, 4}},
    {"actions/cache", "lookup-only", {3, 3}},
    {"actions/upload-artifact", "overwrite", {4, 2}},
    {"actions/upload-artifact", "archive", {7}},
    {"actions/download-artifact", "pattern", {4, 1}},
    {"actions/download-artifact", "merge-multiple", {4, 1}},
    {"actions/download-artifact", "artifact-ids", {4, 3}},
    {"actions/download-artifact", "skip-decompress", {8}},
});

/// The numbers that a tag leaves out are the highest, and so are all those of a branch or commit.
Release release_of(std::string_view ref) {
    constexpr unsigned highest = std::numeric_limits<unsigned>::max();
    std::array numbers{highest, highest, highest};
    if (ref.starts_with('v') || ref.contains('.')) {
        if (ref.starts_with('v')) ref.remove_prefix(1);
        const Strings parts = split(ref.substr(0, ref.find('-')), '.');
        for (std::size_t i = 0; i < std::min(parts.size(), numbers.size()); ++i)
            numbers.at(i) = static_cast<unsigned>(parse_count(parts[i]).value_or(highest));
    }
    return {numbers[0], numbers[1], numbers[2]};
}

}  // namespace

std::string release_tag(const workflow::Uses& uses) {
    const auto* const found = std::ranges::find_if(pinned_releases, [&](const PinnedReleases& each) {
        return git::is_commit_id(uses.ref) && equals_ignoring_case(each.repository, uses.repository) &&
               contains_ignoring_case(split(each.commits, ' '), uses.ref.substr(0, 8));
    });
    return found == pinned_releases.end() ? uses.ref : std::string(found->tag);
}

bool predates_input(const workflow::Uses& uses, std::string_view input) {
    return std::ranges::any_of(later_inputs, [&](const LaterInput& each) {
        return equals_ignoring_case(each.repository, uses.repository) && equals_ignoring_case(each.name, input) &&
               release_of(release_tag(uses)) < each.since;
    });
}

bool Invocation::is_at_most(unsigned major) const {
    return release_of(ref).major <= major;
}

bool Invocation::is_before(Release release) const {
    return release_of(ref) < release;
}

}  // namespace ciorch::builtin
