#include "results_api.hpp"

#include <ctime>

#include "ciorch/archive/archive.hpp"
#include "ciorch/builtin/artifacts.hpp"

namespace ciorch::builtin {
namespace {

using expr::Object;
using expr::Value;
using protocol::Artifact;
using protocol::ArtifactFormat;

/// Protobuf's JSON allows `size_bytes` and `sizeBytes` alike, and keys ignore case.
const Value& field(const Value& message, std::string_view name) {
    const Value& value = message[name];
    return value.is_null() ? message[replace_all(name, "_", "")] : value;
}

protocol::CacheEntry entry_of(const Value& request) {
    protocol::check_cache_key(request["key"].string());
    return {request["key"].string(), request["version"].string()};
}

/// 0 for no time.
Timestamp parse_utc(const std::string& text) {
    return parse_utc_time(text, "%Y-%m-%dT%H:%M:%S").value_or(0);
}

}  // namespace

std::optional<Object> ResultsApi::call(std::string_view method, const Value& request) {
    static const std::map<std::string_view, Object (ResultsApi::*)(const Value&)> methods{
        {"CacheService/CreateCacheEntry", &ResultsApi::create_cache},
        {"CacheService/FinalizeCacheEntryUpload", &ResultsApi::finalize_cache},
        {"CacheService/GetCacheEntryDownloadURL", &ResultsApi::find_cache},
        {"ArtifactService/CreateArtifact", &ResultsApi::create_artifact},
        {"ArtifactService/FinalizeArtifact", &ResultsApi::finalize_artifact},
        {"ArtifactService/ListArtifacts", &ResultsApi::list_artifacts},
        {"ArtifactService/GetSignedArtifactURL", &ResultsApi::locate_artifact},
        {"ArtifactService/DeleteArtifact", &ResultsApi::delete_artifact},
    };
    const auto found = methods.find(method);
    if (found == methods.end()) return std::nullopt;
    return (this->*found->second)(request);
}

std::string ResultsApi::upload_name(const Value& entry) {
    return fmt::format("cache/{},{}", entry["key"].string(), entry["version"].string());
}

Object ResultsApi::create_cache(const Value& request) {
    if (const std::string refusal = storage_.cache_refusal(entry_of(request)); !refusal.empty()) {
        return {{"ok", false}, {"message", refusal}};
    }
    return {{"ok", true}, {"signed_upload_url", blobs_.expect_upload(upload_name(request))}};
}

Object ResultsApi::finalize_cache(const Value& request) {
    const os::Fd file = blobs_.take_upload(upload_name(request), field(request, "size_bytes").to_number());
    const std::string refusal = storage_.save_cache(entry_of(request), file.get());
    return {{"ok", refusal.empty()}, {"entry_id", std::to_string(++saved_caches_)}, {"message", refusal}};
}

Object ResultsApi::find_cache(const Value& request) {
    Strings keys{request["key"].string()};
    for (const Value& key : field(request, "restore_keys").items()) keys.push_back(key.string());
    auto hit = storage_.find_cache(keys, {request["version"].string()});
    if (!hit) return {{"ok", false}};
    return {
        {"ok", true}, {"matched_key", hit->entry.key}, {"signed_download_url", blobs_.offer(std::move(hit->content))}};
}

std::vector<Artifact> ResultsApi::artifacts_named(const std::string& name) {
    auto artifacts = storage_.artifacts({}, name);
    std::erase_if(artifacts, [&](const Artifact& artifact) { return artifact.name != name; });
    return artifacts;
}

Object ResultsApi::create_artifact(const Value& request) {
    const std::string& name = request["name"].string();
    protocol::check_artifact_name(name);
    if (!artifacts_named(name).empty()) throw Error("this run already has an artifact named '{}'", name);
    const std::string& type = field(request, "mime_type").string();
    // A zip that is uploaded as it is comes with the same type as a packed artifact, and is unpacked on GitHub too.
    announced_[name] = {
        .name = name,
        .format = type.empty() || type.contains("/zip") ? ArtifactFormat::zip : ArtifactFormat::single_file,
        .expires_at = parse_utc(field(request, "expires_at").string())};
    return {{"ok", true}, {"signed_upload_url", blobs_.expect_upload("artifact/" + name)}};
}

Object ResultsApi::finalize_artifact(const Value& request) {
    const std::string& name = request["name"].string();
    const os::Fd file = blobs_.take_upload("artifact/" + name, request["size"].to_number());
    Artifact artifact = announced_.extract(name).mapped();
    artifact.digest = replace_all(request["hash"].string(), "sha256:", "");
    if (!artifact.digest.empty() && !is_intact(artifact, file.get())) throw Error("the upload does not match its hash");
    artifact = storage_.save_artifact(std::move(artifact), file.get(), protocol::IfNameTaken::fail);
    return {{"ok", true}, {"artifact_id", std::to_string(artifact.id)}};
}

Object ResultsApi::list_artifacts(const Value& request) {
    const Value& name = field(request, "name_filter");
    const Value& id = field(request, "id_filter");
    expr::Array listed;
    for (const Artifact& artifact : storage_.artifacts({}, name.string())) {
        if (!name.is_null() && name.string() != artifact.name) continue;
        if (!id.is_null() && id.to_number() != static_cast<double>(artifact.id)) continue;
        Object entry{
            {"workflow_run_backend_id", backend_id},      {"workflow_job_run_backend_id", backend_id},
            {"database_id", std::to_string(artifact.id)}, {"name", artifact.name},
            {"size", std::to_string(artifact.size)},      {"created_at", format_timestamp(artifact.created_at)}};
        // The others are downloaded as a zip, which has another digest.
        if (artifact.format != ArtifactFormat::tar_zstd) entry.set("digest", "sha256:" + artifact.digest);
        listed.emplace_back(std::move(entry));
    }
    return {{"artifacts", std::move(listed)}};
}

Object ResultsApi::locate_artifact(const Value& request) {
    const auto artifacts = artifacts_named(request["name"].string());
    if (artifacts.empty()) throw Error("there is no artifact '{}'", request["name"].string());
    const Artifact& artifact = artifacts.back();
    if (artifacts.size() > 1)
        throw Error("the artifact '{}' was uploaded in parts, which only actions/download-artifact joins",
                    artifact.name);
    os::Fd file = storage_.open_artifact({}, artifact.id);
    if (!is_intact(artifact, file.get())) throw Error("the artifact '{}' is damaged", artifact.name);
    if (artifact.format == ArtifactFormat::tar_zstd) {
        os::Fd zip = storage_.new_file();
        archive::convert_to_zip(file.get(), zip.get());
        file = std::move(zip);
    }
    const bool is_zip = artifact.format != ArtifactFormat::single_file;
    const std::string file_name = net::percent_encode(artifact.name + (is_zip ? ".zip" : ""));
    StringMap headers{
        {"Content-Type", is_zip ? "application/zip" : "application/octet-stream"},
        {"Content-Disposition", fmt::format("attachment; filename=\"{0}\"; filename*=UTF-8''{0}", file_name)}};
    return {{"signed_url", blobs_.offer(std::move(file), std::move(headers))}};
}

Object ResultsApi::delete_artifact(const Value& request) {
    const auto artifacts = artifacts_named(request["name"].string());
    if (artifacts.empty()) throw Error("there is no artifact '{}'", request["name"].string());
    for (const Artifact& artifact : artifacts) storage_.delete_artifact(artifact.id);
    return {{"ok", true}, {"artifact_id", std::to_string(artifacts.back().id)}};
}

}  // namespace ciorch::builtin
