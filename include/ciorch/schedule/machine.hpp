#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ciorch/plan/demand.hpp"

namespace ciorch::schedule {

/// What an agent offers.
struct Machine {
    /// Such as "debian-12", "macos-15" or "windows-2022".
    std::string distribution;
    /// As `runner.arch` spells it.
    std::string architecture;
    /// How many cells it runs at once.
    std::uint64_t slots = 1;
    std::uint64_t cpus = 0;
    std::uint64_t memory = 0;
    std::vector<Gpu> gpus;
    /// Of its largest memory node; 0 when its nodes are not known.
    std::uint64_t node_cpus = 0;
    /// From a glob for labels that it takes whatever they name, to the image that stands for them or to nothing.
    workflow::Pairs platforms;
    /// Whether a job sees only the GPUs that it is given, even when `gpus` is empty.
    bool hands_out_gpus = false;
    /// Those that it answers to besides `platforms`, in any case. With none, as in a local run, it takes every label
    /// but those of other systems and architectures.
    Strings labels;
    /// Whether its jobs run in sandboxes.
    bool isolates = false;
    /// Set for a pool, to the most that one cell may ask for. Each of its slots is a machine of the size asked for, and
    /// it gets only the cells that no other machine can start. No agent can claim it.
    std::optional<Resources> pool_limits;
    /// Whether it runs the jobs for GitHub's Ubuntu labels in bases.
    bool has_bases = false;
    /// As for covers_repository(): those that it takes jobs of, and those that its token allows, which no agent can
    /// claim.
    Strings repositories;
    Strings allowed_repositories;

    /// What a cell gets here: with no number of GPUs, a label such as `gpu` or `cuda-12` stands for one, where the
    /// machine hands them out.
    Resources resources_for(const plan::Demand& demand) const;
    /// Those that suit the request, the smallest first.
    std::vector<Gpu> gpus_for(const Resources& wanted) const;
    /// That of the first platform that one of the labels names; empty for the machine itself.
    std::string image_for(const plan::Demand& demand) const;
    /// The label that asks for a base, unless one of `platforms` takes the cell; else empty.
    std::string base_for(const plan::Demand& demand) const;

    /// As `runner.os` spells it.
    std::string_view system() const;
    /// Those that every agent of its system and architecture has.
    Strings default_labels() const;
    bool serves(const std::string& repository) const;
    bool answers_to(const std::string& label) const;
    /// Why it can never run a cell with this demand; empty when it can.
    std::optional<std::string> refusal(const plan::Demand& demand) const;
    /// The label of a release that this machine is not and was not told to take, if the demand has one.
    std::optional<std::string> stands_in_for(const plan::Demand& demand) const;
    /// What really runs a cell, such as "host:debian-12/X64".
    std::string platform() const;
};
// The member names are a part of the agent protocol.
BOOST_DESCRIBE_STRUCT(Machine, (),
                      (distribution, architecture, slots, cpus, memory, gpus, node_cpus, platforms, hands_out_gpus,
                       labels, isolates, has_bases, repositories))

/// Whether it has the memory. A request for several takes no MIG instance, since a CUDA process that has one sees no
/// other device.
bool suits(const Gpu& gpu, const Resources& wanted);

/// Such as `windows-latest`.
bool names_other_system(const std::string& label);

}  // namespace ciorch::schedule
