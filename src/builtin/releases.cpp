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
    {"conda-incubator/setup-miniconda", "v2.0.1", "11ae1747 73b9a809"},
    {"conda-incubator/setup-miniconda", "v2.3.0", "2362d937 35d1405e 3b0f2504 9f54435e"},
    {"conda-incubator/setup-miniconda", "v3.0.4", "2defc80c 11b56295 392cf345 03017887 a4260408"},
    {"conda-incubator/setup-miniconda", "v3.2.0", "d2e6a045 505e6394 83523497"},
    {"conda-incubator/setup-miniconda", "v3.3.0", "fc2d68f6"},
    {"mamba-org/setup-micromamba", "v1.6.0",
     "97ab381f e9e73081 f0ef6576 778218fe 63849fa5 d0580854 49f5426e 1887e3af ca12d788 b9b7347b 5d5dbebd 724b32ff "
     "875557da 2b72821d 54d4d598 db1df3ba"},
    {"mamba-org/setup-micromamba", "v1.10.0", "8752438c 85a34ff6 e820223f 8767fb70 42250019 f8b8a1e2 59b11321"},
    {"mamba-org/setup-micromamba", "v1.11.0", "4b9113af"},
    {"actions/setup-python", "v2.2.2",
     "6c4e46d2 807b74f9 7a69c2bc 7010ec79 0c285549 24156c23 c181ffa1 41b7212b 8c5ea631 3105fb18 dc73133d"},
    {"actions/setup-python", "v3.1.4",
     "0066b884 f3821933 7f806791 75f31104 e9aba2c8 0ebf2334 9c644ca2 21c0493e 98f2ad02 48e4ac70 3542bca2"},
    {"actions/setup-python", "v4.0.0", "d09bd5e6"},
    {"actions/setup-python", "v4.1.0", "c4e89fac"},
    {"actions/setup-python", "v4.5.0", "b55428b1 13ae5bb1 2c3dd9e7 5ccb29d8 d27e3f3d"},
    {"actions/setup-python", "v4.6.1", "57ded4d7 bd6b4b62"},
    {"actions/setup-python", "v5.4.0",
     "61a6322f 65d7f2d5 b64ffcaf 3605726f 7f4fc3e2 0a5c6159 82c7e631 39cd1495 f677139b 0b93645e 42375524"},
    {"actions/setup-python", "v5.6.0", "8d9ed9ac a26af69b"},
    {"actions/setup-python", "v6.0.0", "e797f83b"},
    {"actions/setup-python", "v6.3.0", "83679a89 a309ff8b ece7cb06"},
    {"actions/setup-python", "v7.0.0", "5fda3b95"},
    {"actions/setup-node", "v2.1.5", "e434342e 1ae8f4b1 321b6ccb c6fd00ce 27082cec c46424ee 46071b5c"},
    {"actions/setup-node", "v2.3.2", "38d90ce4 aa759c6c d6e3b553 4d0182af"},
    {"actions/setup-node", "v2.4.1", "25316bbc 270253e8"},
    {"actions/setup-node", "v2.5.2", "04c56d2f 1f8c6b94 7c12f801"},
    {"actions/setup-node", "v4.3.0",
     "9ced9a43 5b52f097 56337c42 17f8bd92 eeb10cff 5b949b50 2fddd880 969bd266 8c91899e 64ed1c7e e33196f7 bea5baf9 "
     "5e21ff4d 1a4442ca dbe1369d 3235b876 8f152de4 b39b52d1 60edb5dd 1e60f620 0a44ba78 39370e39 1d0ff469 cdca7365"},
    {"actions/setup-node", "v4.4.0", "49933ea5"},
    {"actions/setup-node", "v5.0.0", "a0853c24"},
    {"actions/setup-node", "v6.0.0", "2028fbc5"},
    {"actions/setup-node", "v6.2.0", "395ad326 6044e13b"},
    {"actions/setup-node", "v6.5.0", "53b83947 48b55a01 24997072"},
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
    {"conda-incubator/setup-miniconda", "miniforge-variant", {2, 1}},
    {"conda-incubator/setup-miniconda", "miniforge-version", {2, 1}},
    {"conda-incubator/setup-miniconda", "conda-solver", {3}},
    {"conda-incubator/setup-miniconda", "installation-dir", {3, 1}},
    {"conda-incubator/setup-miniconda", "conda-remove-defaults", {3, 1}},
    {"conda-incubator/setup-miniconda", "pkgs-dirs", {3, 1}},
    {"conda-incubator/setup-miniconda", "auto-activate", {3, 3}},
    {"conda-incubator/setup-miniconda", "run-init", {4}},
    {"mamba-org/setup-micromamba", "download-micromamba", {1, 7}},
    {"actions/setup-python", "cache", {2, 3}},
    {"actions/setup-python", "python-version-file", {4}},
    {"actions/setup-python", "update-environment", {4, 1}},
    {"actions/setup-python", "check-latest", {4, 2}},
    {"actions/setup-python", "allow-prereleases", {4, 6}},
    {"actions/setup-python", "freethreaded", {5, 5}},
    {"actions/setup-python", "pip-version", {6}},
    {"actions/setup-python", "pip-install", {6, 1}},
    {"actions/setup-node", "cache", {2, 2}},
    {"actions/setup-node", "cache-dependency-path", {2, 4}},
    {"actions/setup-node", "node-version-file", {2, 5}},
    {"actions/setup-node", "mirror", {4, 4}},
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
