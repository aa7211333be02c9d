#pragma once

#include "support/project.hpp"

namespace ciorch::test {

/// Has the project's jobs for ubuntu-* run in a small base of this machine's busybox and bash, which has no sudo of its
/// own. Its files are in ~/system, and its tarball is ~/system.tar.
inline void give_small_base(Project& project) {
    project.shell(R"sh(
        mkdir -p ~/system/{bin,etc,usr/bin}; cd ~/system
        cp "$(command -v busybox)" bin
        for name in $(busybox --list); do [ "$name" = busybox ] || ln -s busybox "bin/$name"; done
        ln -s /bin/env usr/bin/env
        ldd /bin/bash | grep -o '/[^ ]*' | xargs cp --dereference --parents --target-directory . /bin/bash
        printf 'ID=small\nVERSION_ID="1.0"\n' > etc/os-release
        printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' > etc/passwd
        tar --owner 0 --group 0 -cf ../system.tar .
    )sh");
    project.env()["CIORCH_BASE"] = project.home() / "system.tar";
}

inline bool can_have_small_base() {
    return has_sandbox() && has_program("busybox");
}

}  // namespace ciorch::test
