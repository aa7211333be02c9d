#pragma once

#include "ciorch/os/files.hpp"

namespace ciorch::builtin {

/// Where the login shells of a job keep the answers of `conda activate`, each of which takes conda 0.3 s.
struct ActivationCache {
    explicit ActivationCache(const Path& job_folder)
        : script(job_folder / "_conda-activate.sh"), folder(job_folder / "_conda-activations") {}

    /// The script that has written this file, if it is one of the answers.
    static std::optional<std::string> source_of(const Path& file) {
        const ActivationCache cache(file.parent_path().parent_path());
        return file.parent_path() == cache.folder ? std::optional(cache.script.native()) : std::nullopt;
    }

    /// It writes the answers, and checks each before it uses it again.
    Path script;
    Path folder;
};

}  // namespace ciorch::builtin
