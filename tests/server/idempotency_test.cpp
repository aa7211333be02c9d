#include <atomic>

#include "ciorch/expr/json.hpp"
#include "ciorch/net/server.hpp"

#include "support/http_server.hpp"
#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Passes all requests on to the team's server, and loses the answer to every other POST.
class LossyProxy {
public:
    /// With a `status` of 0 it breaks the answer off.
    LossyProxy(const Team& team, unsigned status)
        : target_(team.url()),
          status_(status),
          server_(std::move(listener_.socket), {}, test::with_body(std::bind_front(&LossyProxy::pass_on, this))) {}

    std::string url() const { return fmt::format("http://127.0.0.1:{}", listener_.port); }
    int posts() const { return posts_; }

private:
    net::Response pass_on(const net::Request& request, const std::string& body) {
        std::string target = request.raw_path + "?";
        for (const auto& [name, value] : request.query)
            target += fmt::format("{}={}&", name, net::percent_encode(value));
        target.pop_back();
        const net::Answer answer = net::Client({target_}).send({request.method, target, request.headers, body});
        if (request.method != "POST" || ++posts_ % 2 == 0) return {answer.status, answer.headers, answer.body};
        if (status_ != 0) return {status_};
        return test::broken_stream("{");
    }

    std::string target_;
    unsigned status_;
    std::atomic<int> posts_ = 0;
    net::Listener listener_ = net::listen_on_loopback();
    test::HttpServer server_;
};

}  // namespace

TEST_CASE("a command whose answer is lost acts once and still tells its result") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow("on: workflow_dispatch\njobs: {job: {runs-on: self-hosted, steps: [run: 'true']}}");
    team.push();
    const LossyProxy proxy(team, GENERATE(0U, 502U));
    const Strings access{"--server", proxy.url(), "--token-file", team.file_with(team.token("admin"))};
    const auto through_proxy = [&](Strings arguments) {
        append(arguments, access);
        return team.must(arguments);
    };
    CHECK(through_proxy({"dispatch", Team::repository, "ci.yml"}) == "1");
    team.await_run(1);
    through_proxy({"rerun", "1"});
    through_proxy({"run", ".github/workflows/ci.yml", "--repo", Team::repository});
    CHECK(team.get("/runs")["runs"].items().size() == 3);

    const std::string token = through_proxy({"token", "create", "--role", "viewer", "--name", "ada"});
    CHECK(team.call(token, "GET", "/api/v1/runs").ok());
    CHECK(team.shell(fmt::format(R"(grep -rl {} "$CIORCH_HOME/server" || true)", token)).empty());
    CHECK(proxy.posts() == 8);
}

TEST_CASE("an idempotency key holds for one request of one token, also after a crash", "[sqlite]") {
    Team team;
    team.start_server({"--no-agent"});
    const std::string admin = team.token("admin");
    const auto post = [&](const std::string& token, const std::string& body, const char* key = "0123456789abcdef") {
        return net::Client({team.url()})
            .send({"POST", "/api/v1/tokens", {{"Authorization", "Bearer " + token}, {"Idempotency-Key", key}}, body});
    };
    const std::string body = R"({"role": "viewer"})";
    CHECK(post(admin, body, "1").status == 400);
    CHECK(post(admin, "{}").status == 400);
    const net::Answer first = post(admin, body);
    CHECK(first.status == 201);
    team.stop_server(os::Signal::kill);
    team.start_server({"--no-agent"});
    CHECK(post(admin, body).body == first.body);
    CHECK(post(admin, R"({"role": "admin"})").status == 422);
    CHECK(post(team.token("admin"), body).body != first.body);

    // As a server leaves it that is killed before it has answered.
    team.shell(
        R"(sqlite3 "$CIORCH_HOME/server/registry.db" "UPDATE entries SET record = json_set(record, '$.status', 0) WHERE kind = 'answer'")");
    CHECK_THAT(post(admin, body).error_message(), has("see whether it took effect"));
}
