#pragma once

#include <array>

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// An input that only some releases of an action have.
struct InputHistory {
    std::string_view name;
    /// The first release with it, and the first without it again. Either may be empty.
    std::string_view added;
    std::string_view removed;
    /// The value that gives the behaviour of the releases without it.
    std::string_view neutral;
};

/// The release of a setup action that a step's `@ref` names. `v4` is the newest 4.x. A branch, and a commit that is
/// no known release, is newer than all releases.
class SetupRelease {
public:
    explicit SetupRelease(std::string_view ref);

    /// `version` is like `4` or `4.1`.
    bool is_before(std::string_view version) const;

    /// Takes away the inputs that this release does not have. As on GitHub, each that the step gives is a warning.
    Invocation without_unknown_inputs(Invocation call, std::initializer_list<InputHistory> inputs,
                                      bool is_quiet = false) const;

private:
    using Numbers = std::array<std::uint64_t, 3>;

    static Numbers parse(std::string_view version, std::uint64_t for_missing);

    Numbers numbers_;
};

}  // namespace ciorch::builtin
