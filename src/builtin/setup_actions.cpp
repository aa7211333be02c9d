#include "cache_step.hpp"
#include "declarations.hpp"
#include "entries.hpp"

namespace ciorch::builtin {

std::vector<Builtin> setup_actions() {
    return {
        {"actions/setup-python",
         declare({"python-version", "python-version-file", "cache", "architecture", "check-latest=false", "token",
                  "cache-dependency-path", "update-environment=true", "allow-prereleases=false", "freethreaded=false",
                  "pip-version", "pip-install"}),
         setup_python, save_dependencies},
        {"actions/setup-node",
         declare({"node-version", "node-version-file", "version", "architecture", "check-latest=false", "registry-url",
                  "scope", "always-auth", "token", "cache", "package-manager-cache=true", "cache-dependency-path",
                  "mirror", "mirror-token"}),
         setup_node, save_dependencies, setup_node_precondition},
        {"conda-incubator/setup-miniconda",
         declare({"installer-url",
                  "installation-dir",
                  "miniconda-version",
                  "miniforge-variant",
                  "miniforge-version",
                  "conda-version",
                  "conda-build-version",
                  "environment-file",
                  "activate-environment=test",
                  "python-version",
                  "add-anaconda-token",
                  "add-pip-as-python-dependency",
                  "allow-softlinks",
                  "auto-activate=true",
                  "auto-activate-base",
                  "auto-update-conda",
                  "condarc-file",
                  "channel-alias",
                  "channel-priority",
                  "channels",
                  "conda-remove-defaults",
                  "show-channel-urls",
                  "pkgs-dirs",
                  "use-only-tar-bz2",
                  "remove-profiles",
                  "run-init=true",
                  "mamba-version",
                  "use-mamba",
                  "conda-solver",
                  "architecture",
                  "clean-patched-environment-file",
                  "run-post"}),
         setup_miniconda},
        {"mamba-org/setup-micromamba",
         declare({"condarc-file", "condarc", "environment-file", "environment-name", "create-args", "log-level",
                  "micromamba-version", "micromamba-url", "download-micromamba=true", "init-shell=bash",
                  "generate-run-shell=true", "cache-downloads", "cache-downloads-key", "cache-environment",
                  "cache-environment-key", "post-cleanup", "micromamba-root-path", "micromamba-binary-path"}),
         setup_micromamba},
    };
}

}  // namespace ciorch::builtin
