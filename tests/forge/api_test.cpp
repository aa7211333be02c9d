#include "ciorch/forge/api.hpp"

#include <mutex>

#include "ciorch/base/encoding.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/net/server.hpp"

#include "support/http_server.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace std::chrono_literals;
using expr::Object;
using expr::Value;
using forge::Kind;
using forge::State;
using Outcome = forge::Posted::Outcome;

namespace {

const std::string some_commit(40, 'c');

/// A forge on loopback that keeps the last request, and an Api for its project `g/r`.
class StandIn {
public:
    struct Seen {
        std::string call;
        StringMap headers;
        Value body;
    };

    StandIn(Kind kind, net::Handler answer) : StandIn(kind, std::move(answer), net::listen_on_loopback()) {}

    forge::Api& api() { return api_; }
    Seen last() {
        const std::scoped_lock lock(mutex_);
        return last_;
    }

private:
    StandIn(Kind kind, net::Handler answer, net::Listener listener)
        : server_(
              std::move(listener.socket), {},
              test::with_body([this, answer = std::move(answer)](const net::Request& request, const std::string& body) {
                  const std::scoped_lock lock(mutex_);
                  last_ = {request.method + " " + request.raw_path, request.headers,
                           expr::parse_json(body).value_or(Value())};
                  return answer(request);
              })),
          api_(kind, forge::address_of(kind, fmt::format("http://127.0.0.1:{}/g/r.git", listener.port)), "t0ken\n",
               {}) {}

    std::mutex mutex_;
    Seen last_;
    test::HttpServer server_;
    forge::Api api_;
};

net::Handler always(unsigned status, const std::string& body = "{}", const StringMap& headers = {}) {
    return [=](const net::Request&) { return net::Response{status, headers, body}; };
}

/// With the members of all three forges. The even ones come from a fork.
Value listed_request(std::uint64_t number, const std::string& branch = "topic") {
    const int source = number % 2 == 0 ? 2 : 1;
    const auto side = [](const std::string& ref, int id) {
        return Object{{"ref", ref}, {"sha", some_commit}, {"repo", Object{{"id", id}, {"full_name", "g/r"}}}};
    };
    return Object{{"number", number},        {"head", side(branch, source)},
                  {"base", side("main", 1)}, {"user", Object{{"login", "ann"}}},
                  {"iid", number},           {"sha", some_commit},
                  {"source_branch", branch}, {"source_project_id", source},
                  {"target_branch", "main"}, {"target_project_id", 1},
                  {"state", "opened"},       {"author", Object{{"username", "ann"}}}};
}

}  // namespace

TEST_CASE("a clone URL gives the address of the forge") {
    const auto [kind, url, expected] = GENERATE(table<Kind, std::string, std::string>({
        {Kind::github, "https://u:p@ss@GitHub.com/O/r.git/", "https://github.com https://api.github.com O/r"},
        {Kind::github, "git@github.com:o/r.git", "https://github.com https://api.github.com o/r"},
        {Kind::github, "ssh://git@ssh.github.com:443/o/r", "https://github.com https://api.github.com o/r"},
        {Kind::github, "https://a.ghe.com/o/r", "https://a.ghe.com https://api.a.ghe.com o/r"},
        {Kind::github, "https://h:8443/o/r?token=x", "https://h:8443 https://h:8443/api/v3 o/r"},
        {Kind::gitea, "http://h:3000/git/o/r.git", "http://h:3000/git http://h:3000/git/api/v1 o/r"},
        {Kind::gitea, "ssh://git@[::1]:2222/o/r.git", "https://[::1] https://[::1]/api/v1 o/r"},
        {Kind::gitlab, "h:/g/s/r.git", "https://h https://h/api/v4 g/s/r"},
        {Kind::gitlab, "HTTPS://H:443/é/a b%20c.git", "https://h https://h/api/v4 é/a b c"},
        {Kind::git, "git://h/r.git", "https://h  r"},
        {Kind::github, "https://u:p/w@h/o/r", "  "},
        {Kind::github, "u:p@h:o/r", "  "},
        {Kind::git, "/srv/a:b.git", "  "},
        {Kind::git, "file:///srv/r.git", "  "},
        {Kind::git, "", "  "},
    }));
    const forge::Address address = forge::address_of(kind, url);
    CHECK(join({address.server_url, address.api_url, address.project}, " ") == expected);
}

TEST_CASE("a forge's own URL gives the folder that it is served from") {
    const auto [kind, url, server, expected] = GENERATE(table<Kind, std::string, std::string, std::string>({
        {Kind::gitlab, "https://h/lab/g/s/r.git", "https://h/lab", "https://h/lab/api/v4 g/s/r"},
        {Kind::gitlab, "git@h:lab/r.git", "https://h/lab", "https://h/lab/api/v4 lab/r"},
        {Kind::gitlab, "http://inner:8080/g/r.git", "https://h/lab", "https://h/lab/api/v4 g/r"},
        {Kind::gitea, "https://h/git/o/r.git", "https://h/git", "https://h/git/api/v1 o/r"},
        {Kind::github, "/srv/r.git", "https://github.com", "https://api.github.com "},
    }));
    const forge::Address address = forge::address_of(kind, url, server);
    CHECK(address.server_url == server);
    CHECK(address.api_url + " " + address.project == expected);
}

TEST_CASE("an address keeps nothing of a password") {
    CHECK(rc::check([] {
        const std::string password = *text_over("7@:/?#[]%");
        const forge::Address address = forge::address_of(Kind::gitea, "https://user:" + password + "@host/o/r.git");
        RC_ASSERT(!(address.server_url + address.api_url + address.project).contains('7'));
    }));
}

TEST_CASE("an API that cannot work is refused at once") {
    CHECK_THROWS_WITH(forge::Api(Kind::github, {}, "t", {}), has("URL"));
    CHECK_THROWS_AS(forge::Api(Kind::github, {"", "nonsense", "o/r"}, "t", {}), Error);
    CHECK_THROWS_WITH(forge::Api(Kind::github, {"", "https://example.com", "o/r"}, "a\nb", {}), has("line break"));
}

TEST_CASE("a status is posted in each forge's words") {
    const auto [kind, path, authorization, body] = GENERATE(table<Kind, std::string, std::string, std::string>({
        {Kind::github, "/api/v3/repos/g/r", "Bearer t0ken",
         R"({"state":"error","context":"ci","description":"a b","target_url":"https://ci/1"})"},
        {Kind::gitea, "/api/v1/repos/g/r", "token t0ken",
         R"({"state":"error","context":"ci","description":"a b","target_url":"https://ci/1"})"},
        {Kind::gitlab, "/api/v4/projects/g%2Fr", "Bearer t0ken",
         R"({"state":"failed","name":"ci","description":"a b","target_url":"https://ci/1","ref":"v1"})"},
    }));
    StandIn site(kind, always(201));
    const forge::Posted posted = site.api().post({some_commit, "ci", "a\nb", State::error, "https://ci/1", "v1"});
    CHECK((posted.outcome == Outcome::done && posted.pause == 0s && posted.message.empty()));
    CHECK(site.last().call == "POST " + path + "/statuses/" + some_commit);
    CHECK(site.last().headers.at("AUTHORIZATION") == authorization);
    CHECK(site.last().headers.at("CONTENT-TYPE") == "application/json");
    CHECK(expr::to_json(site.last().body) == body);
    CHECK(site.api().post({"../x", "ci"}).outcome == Outcome::refused);
}

TEST_CASE("a status is cut to GitHub's limits in characters, and names stay different") {
    StandIn site(Kind::github, always(201));
    const auto sent = [&](const std::string& text) {
        site.api().post({some_commit, text, text});
        return site.last().body;
    };
    const auto repeated = [](std::size_t count) { return replace_all(std::string(count, '.'), ".", "é"); };
    CHECK(sent(repeated(140))["description"].string() == repeated(140));
    CHECK(sent(repeated(255))["context"].string() == repeated(255));
    CHECK(rc::check([&] {
        const std::string start = repeated(any_below(400));
        const Value first = sent(start + "🎉");
        const Value second = sent(start + "🚀");
        RC_ASSERT(first["context"].string() != second["context"].string());
        RC_ASSERT(count_characters(first["context"].string()) <= 255U);
        RC_ASSERT(count_characters(first["description"].string()) <= 140U);
        RC_ASSERT(!expr::to_json(first).contains("🎉"));
    }));
}

TEST_CASE("an answer decides whether to post a status again") {
    const auto [kind, status, message, outcome] = GENERATE(table<Kind, unsigned, std::string, Outcome>({
        {Kind::github, 422, "No commit found for SHA", Outcome::refused},
        {Kind::github, 401, "Bad credentials t0ken", Outcome::try_later},
        {Kind::github, 404, "Not Found", Outcome::try_later},
        {Kind::github, 301, "Moved Permanently", Outcome::try_later},
        {Kind::gitea, 502, "", Outcome::try_later},
        {Kind::gitea, 500, "", Outcome::try_later},
        {Kind::gitlab, 400, "Cannot transition status via :enqueue from :pending", Outcome::done},
        {Kind::gitlab, 400, "target_url is blocked", Outcome::refused},
        {Kind::gitlab, 404, "404 References for commit Not Found", Outcome::refused},
        {Kind::gitlab, 404, "404 Project Not Found", Outcome::try_later},
        {Kind::gitlab, 405, "Non GET methods are not allowed for moved projects", Outcome::try_later},
        {Kind::gitlab, 409, "Another update is in progress", Outcome::try_later},
    }));
    StandIn site(kind, always(status, expr::to_json(Object{{"message", message}})));
    const forge::Posted posted = site.api().post({some_commit, "ci"});
    INFO(message);
    CHECK((posted.outcome == outcome && posted.pause == 0s));
    if (outcome == Outcome::done) return;
    CHECK_THAT(posted.message, has(fmt::format("HTTP {}", status)) && has(replace_all(message, "t0ken", "***")));
}

TEST_CASE("a redirect is followed within the forge's API and nowhere else") {
    const auto [place, is_followed] = GENERATE(table<std::string, bool>({{"http://HOST/api/v3/repositories/7", true},
                                                                         {"/api/v3/repositories/7", true},
                                                                         {"/api/v3x", false},
                                                                         {"/login", false}}));
    StandIn site(Kind::github, [location = place](const net::Request& request) {
        if (!request.path.contains("/repos/")) return net::Response{200, {}, "[]"};
        return net::Response{307, {{"Location", replace_all(location, "HOST", request.headers.at("HOST"))}}};
    });
    CHECK(site.api().post({some_commit, "ci"}).outcome == (is_followed ? Outcome::done : Outcome::try_later));
    CHECK((site.last().call == "POST /api/v3/repositories/7") == is_followed);
    CHECK(site.last().body["context"].string() == "ci");
    if (is_followed) CHECK(site.api().open_pull_requests().empty());
}

TEST_CASE("a redirect in a circle is given up") {
    StandIn site(Kind::github, always(307, "", {{"Location", "/api/v3/again"}}));
    CHECK_THAT(site.api().post({some_commit, "ci"}).message, has("moved to /api/v3/again"));
}

TEST_CASE("a status whose name GitHub has had too often goes on under the next") {
    StandIn site(Kind::github, [calls = 0](const net::Request&) mutable {
        if (++calls > 2) return net::Response{201};
        return net::Response{
            422, {}, R"({"errors": "This SHA and context has reached the maximum number of statuses."})"};
    });
    CHECK(site.api().post({some_commit, "ci", "", State::failure}).outcome == Outcome::done);
    CHECK(site.last().body["context"].string() == "ci #3");
}

TEST_CASE("Gitea's 500 for a commit that it lacks is a refusal") {
    StandIn site(Kind::gitea,
                 [](const net::Request& request) { return net::Response{request.method == "POST" ? 500U : 404U}; });
    CHECK(site.api().post({some_commit, "ci"}).outcome == Outcome::refused);
    CHECK(site.last().call == "GET /api/v1/repos/g/r/git/commits/" + some_commit);
}

TEST_CASE("a rate limit gives a pause by the forge's clock") {
    auto [status, headers, body, seconds] = GENERATE(table<unsigned, StringMap, std::string, int>({
        {429, {{"Retry-After", "7"}}, "", 7},
        {503, {{"Retry-After", "Tue, 14 Nov 2023 22:13:50 GMT"}}, "", 30},
        {403, {{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", "1700000100"}}, "", 100},
        {201, {{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", "1700000100"}}, "", 100},
        {201, {{"x-ratelimit-remaining", "1"}, {"x-ratelimit-reset", "1700000100"}}, "", 0},
        {429, {{"RateLimit-Remaining", "0"}, {"RateLimit-Reset", "1699999000"}}, "", 1},
        {429, {{"RateLimit-Remaining", "0"}, {"RateLimit-Reset", "20"}, {"Retry-After", "5"}}, "", 20},
        {403, {{"x-ratelimit-remaining", "9"}}, R"({"message": "You have exceeded a secondary rate limit"})", 60},
        {429, {{"Retry-After", "soon"}}, "", 60},
        {429, {{"Retry-After", "18446744073709551615"}}, "", 3600},
    }));
    headers["Date"] = "Tue, 14 Nov 2023 22:13:20 GMT";  // 1700000000
    StandIn site(Kind::github, always(status, body, headers));
    const forge::Posted posted = site.api().post({some_commit, "ci"});
    CHECK(posted.outcome == (status == 201 ? Outcome::done : Outcome::try_later));
    CHECK(posted.pause.count() == Timestamp{seconds} * 1000);
}

TEST_CASE("a status gets through after an answer that broke off") {
    StandIn site(Kind::gitea, [calls = 0](const net::Request&) mutable {
        return calls++ == 0 ? test::broken_stream("{", 201) : net::Response{201};
    });
    CHECK(site.api().post({some_commit, "ci"}).outcome == Outcome::try_later);
    CHECK(site.api().post({some_commit, "ci"}).outcome == Outcome::done);
}

TEST_CASE("open pull requests are listed from all pages, once each") {
    const Kind kind = GENERATE(Kind::github, Kind::gitea, Kind::gitlab);
    StandIn site(kind, [](const net::Request& request) {
        const std::string page = value_of(request.query, "page");
        if (page.empty()) return net::Response{.body = R"({"id": 1, "path_with_namespace": "g/r"})"};
        if (page == "2") return net::Response{.body = expr::to_json(expr::Array{listed_request(2), listed_request(5)})};
        return net::Response{
            .headers = {{"Link", R"(</elsewhere>; rel="next")"}},
            .body = expr::to_json(expr::Array{listed_request(1), listed_request(2), listed_request(3, "-x")})};
    });
    Strings found;
    for (const Value& payload : site.api().open_pull_requests()) {
        const Value& request = payload["pull_request"];
        found.push_back(payload["number"].to_string() + (forge::is_from_fork(request) ? "fork" : ""));
        CHECK(request["head"]["sha"].string() == some_commit);
        CHECK(request["head"]["repo"]["id"].to_number() == (forge::is_from_fork(request) ? 2 : 1));
        CHECK(request["merged"].to_string() == "false");
        CHECK(payload["repository"]["full_name"].string() == "g/r");
        CHECK(payload["sender"]["login"].string() == "ann");
    }
    CHECK(join(found, " ") == "1 2fork 5");
}

TEST_CASE("a listing that fails is not taken for an empty one") {
    CHECK_THROWS_WITH(StandIn(Kind::github, always(500)).api().open_pull_requests(), has("HTTP 500"));
    CHECK_THROWS_WITH(StandIn(Kind::github, always(200, "<html>")).api().open_pull_requests(), has("not a list"));
    CHECK_THROWS_WITH(StandIn(Kind::gitlab, always(200, "[{}]", {{"X-Next-Page", "2"}})).api().open_pull_requests(),
                      has("200 pages"));
}

TEST_CASE("a listing fails with a temporary error only when the forge is unavailable") {
    const auto [status, is_temporary] = GENERATE(
        table<unsigned, bool>({{500, true}, {503, true}, {429, true}, {200, true}, {401, false}, {422, false}}));
    try {
        StandIn(Kind::github, always(status, "<html>")).api().open_pull_requests();
        FAIL("the listing has succeeded");
    } catch (const Error& error) {
        CHECK((dynamic_cast<const TemporaryError*>(&error) != nullptr) == is_temporary);
    }
}

TEST_CASE("a page that is not the forge's does not count as a posted status") {
    const forge::Posted posted =
        StandIn(Kind::github, always(200, GENERATE("", "<html>Sign in"))).api().post({some_commit, "ci"});
    CHECK(posted.outcome == Outcome::try_later);
    CHECK_THAT(posted.message, has("not an answer of the forge's API"));
}

TEST_CASE("on GitLab a fork's status goes to the branch of the fork") {
    StandIn site(Kind::gitlab, always(201));
    const forge::CommitStatus status{.commit = some_commit, .name = "ci", .ref = "refs/x", .fork = {{7, 2, "topic"}}};
    CHECK(site.api().post(status).outcome == Outcome::done);
    CHECK(site.last().call == "POST /api/v4/projects/2/statuses/" + some_commit);
    CHECK(site.last().body["ref"].string() == "topic");
}

TEST_CASE("a fork on GitLab that takes no statuses gets one comment for the commit") {
    const unsigned refusal = GENERATE(403U, 404U);
    expr::Array notes;
    StandIn site(Kind::gitlab, [&](const net::Request& request) {
        if (request.path.contains("/projects/2/")) return net::Response{refusal};
        if (request.path.ends_with("/user")) return net::Response{.body = R"({"id": 5})"};
        return request.method == "GET" ? net::Response{.body = expr::to_json(notes)} : net::Response{201};
    });
    const auto post = [&](const std::string& name, State state) {
        const forge::CommitStatus status{some_commit,    name, "`\n/merge @all", state,
                                         "https://ci/1", "r",  {{7, 2, "b"}}};
        CHECK(site.api().post(status).outcome == Outcome::done);
        const Value text = site.last().body["body"];
        const auto note = [&](int id, int author) {
            return Object{{"id", id}, {"author", Object{{"id", author}}}, {"body", text}};
        };
        notes = {note(8, 6), note(9, 5)};
        return text.string();
    };
    post("test", State::pending);
    CHECK(site.last().call == "POST /api/v4/projects/g%2Fr/merge_requests/7/notes");
    post("lint", State::success);
    const Strings lines = nonblank_lines(post("test", State::failure));
    CHECK(site.last().call == "PUT /api/v4/projects/g%2Fr/merge_requests/7/notes/9");
    CHECK_THAT(lines.at(0), has(some_commit));
    CHECK(Strings(lines.begin() + 1, lines.end()) == Strings{"- `lint` [**passed**](https://ci/1) `' /merge @all`",
                                                             "- `test` [**failed**](https://ci/1) `' /merge @all`"});
}

TEST_CASE("a listing that is forbidden is empty only where the project has merge requests turned off") {
    const auto site_with = [](bool is_enabled) {
        return StandIn(Kind::gitlab, [is_enabled](const net::Request& request) {
            if (request.path.ends_with("/merge_requests")) return net::Response{403};
            return net::Response{.body = expr::to_json(Object{{"merge_requests_enabled", is_enabled}})};
        });
    };
    CHECK(site_with(false).api().open_pull_requests().empty());
    CHECK_THROWS_WITH(site_with(true).api().open_pull_requests(), has("HTTP 403"));
}
