#include "ciorch/archive/streams.hpp"
#include "ciorch/store/run_json.hpp"

#include "routes.hpp"

namespace ciorch::server {

using protocol::ArtifactFormat;

protocol::Artifact existing_artifact(const store::Artifacts& artifacts, std::uint64_t id) {
    const auto artifact = artifacts.find(id);
    if (!artifact) throw net::Refusal(404, "the run has no artifact {}, or it has expired", id);
    return artifact->masked();
}

net::Response list_artifacts(const Api& api, const Call& call) {
    const auto artifacts = api.store().artifacts(named_run(api, call).id).list();
    return json_response(Json{{"artifacts", map_items(artifacts, store::artifact_to_json)}});
}

net::Response list_artifact_files(const Api& api, const Call& call) {
    const store::Artifacts artifacts = api.store().artifacts(named_run(api, call).id);
    const protocol::Artifact artifact = existing_artifact(artifacts, call.number_parameter("artifact"));
    std::vector<archive::ListedFile> files{{artifact.name, artifact.size}};
    if (artifact.format != ArtifactFormat::single_file)
        refuse_on_error(409,
                        [&] { files = archive::list_files(artifacts.open(artifact.id).get(), most_listed_files + 1); });
    const bool has_more = files.size() > most_listed_files;
    if (has_more) files.pop_back();
    return json_response(Json{{"files", json::encode(files)}, {"has_more", has_more}});
}

net::Response download_artifact(const Api& api, const Call& call) {
    const store::Artifacts artifacts = api.store().artifacts(named_run(api, call).id);
    const protocol::Artifact artifact = existing_artifact(artifacts, call.number_parameter("artifact"));
    const std::string format = call.query("format");
    const std::string name = call.query("file");
    const bool is_archive = artifact.format != ArtifactFormat::single_file;
    if (!format.empty() && format != "zip")
        throw net::Refusal(400, "'format' can only be 'zip', not '{}'", printable(format));
    if (!format.empty() && !name.empty()) throw net::Refusal(400, "give either 'format' or 'file'");
    if (!format.empty() && !is_archive)
        throw net::Refusal(409, "the artifact was uploaded as a single file, so leave 'format' out");

    if (!name.empty() && (is_archive || name != artifact.name)) {
        const auto extract = [artifacts, id = artifact.id, is_archive, name]() -> net::Response {
            auto content = is_archive ? archive::stream_file(artifacts.open(id), name) : std::nullopt;
            if (!content) throw net::Refusal(404, "the artifact has no file '{}'", printable(name));
            return {.headers = download_headers(Path(name).filename()), .stream = stream_of(std::move(*content))};
        };
        return {.then = extract, .executor = &api.daemon().executors.archives};
    }
    if (!format.empty() && artifact.format == ArtifactFormat::tar_zstd)
        return {.headers = download_headers(artifact.name + ".zip"),
                .stream = stream_of(archive::stream_zip(artifacts.open(artifact.id)))};
    const char* extension = std::array{".tar.zst", ".zip", ""}.at(static_cast<std::size_t>(artifact.format));
    const StringMap headers = download_headers(artifact.name + extension);
    if (const auto object = artifacts.locate(artifact.id, headers.at("Content-Disposition")))
        return redirect_to(object->url);
    return {.headers = headers, .file = artifacts.open(artifact.id)};
}

}  // namespace ciorch::server
