#pragma once

#include "ciorch/os/platform.hpp"

#include "support/project.hpp"

namespace ciorch::test {

/// Empty when it is not installed.
inline Path faketime_library() {
    for (const Path& folder : os::list_folder("/usr/lib")) {
        if (Path library = folder / "faketime/libfaketimeMT.so.1"; os::exists(library)) return library;
    }
    return {};
}

inline bool has_faketime() {
    if (!os::environment_variable("CIORCH_TEST_SANITIZER").empty()) {
        WARN("SKIPPED: this test needs libfaketime, which replaces functions that a sanitizer replaces too");
        return false;
    }
    return has_back_end(!faketime_library().empty(), "libfaketime");
}

/// For what the project starts from now on. `time` is an offset such as `+400d`, or a start such as
/// `@2030-01-01 12:00:00`, in UTC.
inline void set_clock(Project& project, const std::string& time) {
    project.env()["FAKETIME"] = time;
    project.env().insert({{"LD_PRELOAD", faketime_library()},
                          {"TZ", "UTC"},
                          {"FAKETIME_DONT_FAKE_MONOTONIC", "1"},
                          {"FAKETIME_FORCE_MONOTONIC_FIX", "0"},
                          {"NO_FAKE_STAT", "1"}});
}

}  // namespace ciorch::test
