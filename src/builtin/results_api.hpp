#pragma once

#include <map>
#include <optional>
#include <string>

#include "blobs.hpp"

namespace ciorch::builtin {

/// The methods of GitHub's CacheService and ArtifactService. Those that fail throw Error.
class ResultsApi {
public:
    /// The run and the job, as a token names them.
    static constexpr std::string_view backend_id = "00000000-0000-4000-8000-000000000001";

    ResultsApi(protocol::JobStorage& storage, Blobs& blobs) : storage_(storage), blobs_(blobs) {}

    /// `method` is `Service/Method`. Empty for one that does not exist.
    std::optional<expr::Object> call(std::string_view method, const expr::Value& request);

    /// The name by which Blobs knows the upload of a cache entry.
    static std::string upload_name(const expr::Value& entry);
    expr::Object create_cache(const expr::Value& request);
    expr::Object finalize_cache(const expr::Value& request);
    expr::Object find_cache(const expr::Value& request);

private:
    expr::Object create_artifact(const expr::Value& request);
    expr::Object finalize_artifact(const expr::Value& request);
    expr::Object list_artifacts(const expr::Value& request);
    expr::Object locate_artifact(const expr::Value& request);
    expr::Object delete_artifact(const expr::Value& request);
    std::vector<protocol::Artifact> artifacts_named(const std::string& name);

    protocol::JobStorage& storage_;
    Blobs& blobs_;
    /// Created and not yet finalized, by name.
    std::map<std::string, protocol::Artifact> announced_;
    std::uint64_t saved_caches_ = 0;
};

}  // namespace ciorch::builtin
