#include <algorithm>

#include "cache_step.hpp"
#include "console.hpp"
#include "declarations.hpp"
#include "entries.hpp"

namespace ciorch::builtin {
namespace {

std::vector<Builtin> file_actions() {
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
    };
}

std::vector<Builtin> all_builtins() {
    std::vector<Builtin> builtins = file_actions();
    std::ranges::move(setup_actions(), std::back_inserter(builtins));
    return builtins;
}

}  // namespace

Inputs declare(std::initializer_list<std::string_view> inputs) {
    Inputs declared;
    for (const std::string_view input : inputs) {
        const auto equals = std::min(input.find('='), input.size());
        declared.push_back({std::string(input.substr(0, equals)), {input.substr(std::min(equals + 1, input.size()))}});
    }
    return declared;
}

const Builtin* find(const workflow::Uses& uses) {
    static const std::vector<Builtin> builtins = all_builtins();
    const auto found = std::ranges::find_if(builtins, [&](const Builtin& builtin) { return uses.names(builtin.name); });
    return found == builtins.end() ? nullptr : &*found;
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
