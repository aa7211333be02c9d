#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ciorch/base/error.hpp"

namespace ciorch::workflow {

/// What a `uses` names: an action or a reusable workflow.
struct Uses {
    enum class Kind : std::uint8_t {
        /// `owner/repo[/path]@ref`
        remote,
        /// `./path`
        local,
        /// `$/path`: in the repository that holds the file, at the running commit.
        self,
        /// `docker://image`, with the image in `path`.
        docker,
    };

    Kind kind = Kind::remote;
    /// `owner/repo`
    std::string repository;
    std::string path;
    std::string ref;

    static Result<Uses> parse(std::string_view text);
    /// Whether this is `owner/repo[/path]` at any ref.
    bool names(std::string_view action) const;
};

}  // namespace ciorch::workflow
