#include "ciorch/base/json_codec.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/net/signed_transfer.hpp"
#include "ciorch/store/run_json.hpp"

#include "api_client.hpp"
#include "history_source.hpp"

namespace ciorch::cli {
namespace {

class ServedHistory : public HistorySource {
public:
    explicit ServedHistory(const ServerOptions& server) : api_(server), ca_file_(server.ca_file) {}

    std::vector<store::RunRecord> runs(std::size_t limit, const RepositoryChoice& repository) override {
        const std::string target = fmt::format("/runs?repository={}&", net::percent_encode(repository.name));
        return map_items(api_.get_pages(target, "runs", limit), store::run_from_json);
    }

    RunState read(const std::string& name, std::int64_t since) override {
        const Json json = api_.get(
            fmt::format("/runs/{}{}", net::percent_encode(name), since < 0 ? "" : fmt::format("?since={}", since)));
        return {store::run_from_json(json),
                store::unmerge_shards(map_items(json::member(json, "jobs"), store::cell_from_json))};
    }

    void read_log(store::RunId run, std::size_t serial, std::uint64_t& offset,
                  const std::function<void(std::string_view)>& consume) override {
        constexpr std::size_t part = std::size_t{4} << 20U;
        while (true) {
            const net::Answer answer = api_.send(
                {.target = fmt::format("/runs/{}/jobs/{}/log?offset={}&limit={}", run, serial, offset, part)});
            offset = value_or_throw(parse_count(value_of(answer.headers, "X-CIORCH-NEXT-OFFSET")));
            consume(answer.body);
            if (answer.body.size() < part) return;
        }
    }

    report::Results results(store::RunId run, const coordinator::ResultsOptions& options) override {
        return json::decode<report::Results>(
            api_.get(fmt::format("/runs/{}/results?{}{}", run, options.all_tests ? "tests=all&" : "",
                                 options.against ? fmt::format("against={}", *options.against) : "")));
    }

    Json json(store::RunId run) override { return api_.get(fmt::format("/runs/{}", run)); }

    Json last_pass(const store::RunRecord& run, const store::CellRecord& cell) override {
        return api_.get(fmt::format("/runs/{}/jobs/{}/circumstances", run.id, cell.serial))["last_pass"];
    }

    coordinator::TestHistory test_history(const store::RunRecord& run, const store::CellRecord& cell,
                                          const std::string& glob) override {
        return json::decode<coordinator::TestHistory>(
            api_.get(fmt::format("/runs/{}/jobs/{}/tests?test={}", run.id, cell.serial, net::percent_encode(glob))));
    }

    std::vector<store::Usage> usage(std::size_t days, const RepositoryChoice& repository) override {
        return json::decode<std::vector<store::Usage>>(
            api_.get(fmt::format("/usage?days={}&repository={}", days, net::percent_encode(repository.name)))["usage"]);
    }

    std::string page(store::RunId run, const store::CellRecord& cell) override {
        return api_.send({.target = fmt::format("/runs/{}/jobs/{}/page", run, cell.serial)}).body;
    }

    std::vector<protocol::Artifact> artifacts(store::RunId run) override {
        const Json json = api_.get(fmt::format("/runs/{}/artifacts", run));
        auto found = map_items(json::member(json, "artifacts"), store::artifact_from_json);
        for (const auto& each : found) protocol::check_artifact_name(each.name);  // it becomes a folder's
        return found;
    }

    os::Fd open_artifact(store::RunId run, std::uint64_t id) override {
        os::Fd file = os::make_unnamed_file(os::temp_directory_path());
        const auto keep = [&](std::string_view piece) { os::write_all(file.get(), piece, "an artifact"); };
        const net::Answer answer = api_.send(
            {.target = fmt::format("/runs/{}/artifacts/{}", run, id), .consume = keep, .takes_redirect = true});
        if (!answer.ok()) net::SignedClient(ca_file_).send(value_of(answer.headers, "LOCATION"), {.consume = keep});
        os::rewind(file.get());
        return file;
    }

private:
    ApiClient api_;
    Path ca_file_;
};

}  // namespace

std::unique_ptr<HistorySource> served_history(const ServerOptions& server) {
    return std::make_unique<ServedHistory>(server);
}

}  // namespace ciorch::cli
