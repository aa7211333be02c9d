#include <algorithm>

#include "console.hpp"
#include "entries.hpp"

namespace ciorch::builtin {
namespace {

using Inputs = std::vector<workflow::ActionInput>;

/// Each is `name` or `name=default`.
Inputs declare(std::initializer_list<std::string_view> inputs) {
    Inputs declared;
    for (const std::string_view input : inputs) {
        const auto equals = std::min(input.find('='), input.size());
        declared.push_back({std::string(input.substr(0, equals)), {input.substr(std::min(equals + 1, input.size()))}});
    }
    return declared;
}

std::vector<Builtin> known_actions() {
    const Inputs restoring = declare(
        {"path", "key", "restore-keys", "enableCrossOsArchive=false", "fail-on-cache-miss=false", "lookup-only=false"});
    Inputs caching = restoring;
    caching.push_back({"upload-chunk-size"});
    caching.push_back(
        {"save-always", {}, "it has no effect; use actions/cache/restore, and actions/cache/save with 'if: always()'"});
    return {
        {"actions/checkout",
         declare({"repository=${{ github.repository }}",
                  "ref",
                  "token=${{ github.token }}",
                  "ssh-key",
                  "ssh-known-hosts",
                  "ssh-strict=true",
                  "ssh-user=git",
                  "persist-credentials=true",
                  "path",
                  "clean=true",
                  "filter",
                  "sparse-checkout",
                  "sparse-checkout-cone-mode=true",
                  "fetch-depth",
                  "fetch-tags=false",
                  "show-progress=true",
                  "lfs=false",
                  "submodules=false",
                  "set-safe-directory=true",
                  "github-server-url",
                  "allow-unsafe-pr-checkout=false"}),
         checkout, checkout_post, nullptr, true},
        {"actions/cache", caching, cache, cache_post},
        {"actions/cache/restore", restoring, cache_restore},
        {"actions/cache/save", declare({"path", "key", "upload-chunk-size", "enableCrossOsArchive=false"}), cache_save},
        {"actions/upload-artifact",
         declare({"name=artifact", "path", "if-no-files-found=warn", "retention-days", "compression-level=6",
                  "overwrite=false", "include-hidden-files=false", "archive=true"}),
         upload_artifact},
        {"actions/upload-artifact/merge",
         declare({"name=merged-artifacts", "pattern=*", "separate-directories=false", "retention-days",
                  "compression-level=6", "delete-merged=false", "include-hidden-files=false"}),
         merge_artifacts},
        {"actions/download-artifact",
         declare({"name", "artifact-ids", "path", "pattern", "merge-multiple=false", "github-token",
                  "repository=${{ github.repository }}", "run-id=${{ github.run_id }}", "skip-decompress=false",
                  "digest-mismatch=error", "workflow", "branch"}),
         download_artifact},
        {"actions/setup-python",
         declare({"python-version", "python-version-file", "cache", "architecture", "check-latest=false", "token",
                  "cache-dependency-path", "update-environment=true", "allow-prereleases=false", "freethreaded=false",
                  "pip-version", "pip-install"}),
         setup_python, setup_python_post, setup_python_precondition},
        {"actions/setup-node",
         declare({"node-version", "node-version-file", "version", "architecture", "check-latest=false", "registry-url",
                  "scope", "always-auth", "token", "cache", "package-manager-cache=true", "cache-dependency-path",
                  "mirror", "mirror-token"}),
         setup_node, setup_node_post, setup_node_precondition},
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
                  "auto-update-conda=false",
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
         setup_miniconda, nullptr, setup_miniconda_precondition},
        {"mamba-org/setup-micromamba",
         declare({"condarc-file", "condarc", "environment-file", "environment-name", "create-args", "log-level",
                  "micromamba-version", "micromamba-url", "download-micromamba", "init-shell=bash",
                  "generate-run-shell", "cache-downloads", "cache-downloads-key", "cache-environment",
                  "cache-environment-key", "post-cleanup", "micromamba-root-path", "micromamba-binary-path"}),
         setup_micromamba, setup_micromamba_post, setup_micromamba_precondition, true},
    };
}

}  // namespace

const std::vector<Builtin>& all_actions() {
    static const std::vector<Builtin> builtins = known_actions();
    return builtins;
}

const Builtin* find(const workflow::Uses& uses) {
    const std::vector<Builtin>& builtins = all_actions();
    const auto found = std::ranges::find_if(builtins, [&](const Builtin& builtin) { return uses.names(builtin.name); });
    return found == builtins.end() ? nullptr : &*found;
}

void renew_token(const Invocation& call) {
    const std::string token = call.storage.renew_token();
    protocol::add_mask(token);
    set_output("token", token);
}

int run(const std::function<void()>& work) {
    try {
        work();
        return 0;
    } catch (const std::exception& error) {
        report_error(error.what());
        return 1;
    }
}

}  // namespace ciorch::builtin
