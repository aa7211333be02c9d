#include "ciorch/forge/webhook.hpp"

#include "ciorch/expr/json.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/os/files.hpp"

#include "support/project.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;
using forge::Kind;

namespace {

// The signatures were made with Python's hmac.
const std::string signed_json = R"({"a":"b c"})";
const std::string hex_signature = "f445fd640896cd8d1507fed598876745633fe7dcedf23672391e092f9f3a46b3";

/// Writes out OLD, NEW and NONE as commit ids.
std::string with_ids(const std::string& text) {
    const std::string named = replace_all(replace_all(text, "OLD", std::string(40, 'a')), "NEW", std::string(40, 'b'));
    return replace_all(named, "NONE", std::string(40, '0'));
}

Result<forge::Event> deliver(Kind kind, const std::string& name, const std::string& body) {
    const StringMap headers{{kind == Kind::gitea ? "X-GITEA-EVENT" : "X-GITHUB-EVENT", name}};
    return forge::read_event(kind, {headers, body});
}

forge::Event event_from(Kind kind, const std::string& name, const std::string& body) {
    return value_or_throw(deliver(kind, name, with_ids(body)));
}

// In these three, a member that is given again replaces the first.
std::string push_json(const std::string& more) {
    return R"({"object_kind": "push", "ref": "refs/heads/main", "before": "OLD", "after": "NEW", )" + more + "}";
}

std::string pull_request_json(const std::string& outer, const std::string& inner = R"("title": "t")") {
    return R"({"action": "opened", "number": 7, "pull_request": {"number": 7,
        "head": {"ref": "topic", "sha": "NEW", "repo": {"id": 1, "full_name": "o/r"}},
        "base": {"ref": "main", "sha": "OLD", "repo": {"id": 1, "full_name": "o/r"}}, )" +
           inner + "}, " + outer + "}";
}

std::string merge_request_json(const std::string& attributes, const std::string& changes = "{}") {
    return R"({"object_kind": "merge_request", "user": {"id": 3, "username": "ann"}, "labels": [{"title": "bug"}],
        "project": {"path_with_namespace": "g/s/r"}, "changes": )" +
           changes + R"(, "object_attributes": {"iid": 7, "author_id": 3, "action": "open", "state": "opened",
        "title": "t", "description": "d", "url": "https://example.com/7", "last_commit": {"id": "NEW"},
        "source_branch": "topic", "source_project_id": 1, "source": {"path_with_namespace": "g/s/r"},
        "target_branch": "main", "target_project_id": 1, "target": {"path_with_namespace": "g/s/r"}, )" +
           attributes + "}}";
}

}  // namespace

TEST_CASE("each forge's signature is valid only for its secret, its body and its forge") {
    const auto [kind, header, prefix] = GENERATE(table<Kind, std::string, std::string>({
        {Kind::github, "X-HUB-SIGNATURE-256", "sha256="},
        {Kind::git, "X-HUB-SIGNATURE-256", "sha256="},
        {Kind::gitea, "X-GITEA-SIGNATURE", ""},
        {Kind::gitea, "X-FORGEJO-SIGNATURE", ""},
    }));
    const StringMap headers{{header, prefix + hex_signature}};
    CHECK(is_authentic(kind, {headers, signed_json}, "s3cret"));
    CHECK_FALSE(is_authentic(kind, {headers, signed_json}, "s3cre"));
    CHECK_FALSE(is_authentic(kind, {headers, signed_json + " "}, "s3cret"));
    CHECK_FALSE(is_authentic(Kind::gitlab, {headers, signed_json}, "s3cret"));
    CHECK_FALSE(is_authentic(kind, {{{header, prefix + hex_signature.substr(0, 62)}}, signed_json}, "s3cret"));
    CHECK_FALSE(is_authentic(kind, {{{"X-GITLAB-TOKEN", "s3cret"}}, signed_json}, "s3cret"));

    const StringMap for_no_secret{
        {header, prefix + "c751727b87dc45f237caa89c80ec52b2a6fa90459bfa2417826ed7f8e2a0bd06"}};
    CHECK_FALSE(is_authentic(kind, {for_no_secret, signed_json}, ""));
    CHECK(is_authentic(kind, {headers, "payload=%7B%22a%22%3A%22b+c%22%7D"}, "s3cret") == (kind == Kind::gitea));
}

TEST_CASE("GitLab proves itself by a token or by a signature") {
    CHECK(is_authentic(Kind::gitlab, {{{"X-GITLAB-TOKEN", "s3cret"}}, ""}, "s3cret"));
    CHECK_FALSE(is_authentic(Kind::gitlab, {{{"X-GITLAB-TOKEN", "s3cre"}}, ""}, "s3cret"));
    CHECK_FALSE(is_authentic(Kind::gitlab, {{}, ""}, ""));

    const std::string secret = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
    StringMap headers{{"WEBHOOK-ID", "id-1"},
                      {"WEBHOOK-TIMESTAMP", "1700000000"},
                      {"WEBHOOK-SIGNATURE", "v1,b2xk v1,XyCvRdSU7ZHsyjaW39+UtAQK16/0MNLzdUWaTNXc4/A="}};
    CHECK(is_authentic(Kind::gitlab, {headers, signed_json}, secret));
    CHECK_FALSE(is_authentic(Kind::gitlab, {headers, "{}"}, secret));
    for (const char* other : {"whsec_", "whsec_====", "whsec_!", "whsec_b2xk"}) {
        CHECK_FALSE(is_authentic(Kind::gitlab, {headers, signed_json}, other));
    }
    headers[GENERATE("WEBHOOK-ID", "WEBHOOK-TIMESTAMP")] += "0";
    CHECK_FALSE(is_authentic(Kind::gitlab, {headers, signed_json}, secret));
}

TEST_CASE("a payload reads the same as JSON and as a form, whatever the content type says") {
    CHECK(rc::check([] {
        const std::string text = *text_over("a +%&=\"2") + "&payload={}&";
        const std::string json = expr::to_json(expr::Object{{"text", text}});
        const StringMap headers{{"X-GITHUB-EVENT", "issues"}, {"CONTENT-TYPE", "application/x-www-form-urlencoded"}};
        for (const auto& body : {json, "payload=" + replace_all(net::percent_encode(json), "%20", "+")}) {
            RC_ASSERT(forge::read_event(Kind::github, {headers, body}).value().payload["text"].string() == text);
        }
    }));
}

TEST_CASE("a delivery has the id that its forge gave it") {
    const auto [kind, header] = GENERATE(table<Kind, std::string>(
        {{Kind::github, "X-GITHUB-DELIVERY"}, {Kind::gitea, "X-GITEA-DELIVERY"}, {Kind::gitlab, "IDEMPOTENCY-KEY"}}));
    const StringMap headers{{header, "d1"}, {"X-GITHUB-EVENT", "ping"}, {"X-FORGEJO-EVENT", "wiki"}};
    const forge::Event event = forge::read_event(kind, {headers, R"({"object_kind": "note"})"}).value();
    CHECK(event.delivery_id == "d1");
    CHECK_FALSE(event.ignored.empty());
}

TEST_CASE("what is malformed in a webhook is named") {
    const auto [name, body, message] = GENERATE(table<std::string, std::string, std::string>({
        {"push", "{", "not JSON"},
        {"push", "[]", "not a JSON object"},
        {"", "{}", "-Event is missing"},
        {"../x", "{}", "not the name of an event"},
        {"push", push_json(R"("ref": "--all")"), "'ref' must be"},
        {"push", push_json(R"("ref": "refs/heads/a:refs/heads/b")"), "'ref' must be"},
        {"push", push_json(R"("AFTER": "HEAD")"), "'after' must be a commit id"},
        {"push", push_json(R"("before": null)"), "'before' must be a commit id"},
        {"push", push_json(R"("head_commit": {"id": "-x"})"), "'head_commit.id'"},
        {"pull_request", pull_request_json(R"("number": 1.5)"), "'number' must be"},
        {"pull_request", pull_request_json(R"("number": "7")"), "'number' must be"},
        {"pull_request", pull_request_json(R"("number": 1e300)"), "'number' must be"},
        {"pull_request", pull_request_json(R"("number": 8)"), "differ"},
        {"pull_request", pull_request_json(R"("a": 1)", R"("base": {"ref": "-x"})"), "'pull_request.base.ref'"},
        {"pull_request", pull_request_json(R"("a": 1)", R"("merge_commit_sha": "x")"), "merge_commit_sha"},
    }));
    for (const Kind kind : {Kind::github, Kind::gitea}) CHECK_THROWS_WITH(event_from(kind, name, body), has(message));
}

TEST_CASE("what is no webhook, branch or tag starts nothing") {
    CHECK_FALSE(event_from(Kind::github, "pull_request_target", "{}").ignored.empty());
    CHECK_THAT(event_from(Kind::gitea, "push", push_json(R"("ref": "refs/notes/x")")).ignored, has("neither"));
}

TEST_CASE("a push has one shape from every forge") {
    const Kind kind = GENERATE(Kind::gitea, Kind::gitlab);
    const Value push = event_from(kind, "push", push_json(R"("pusher": {"login": "ann"}, "user_username": "ann",
        "commits": [{"id": "NEW", "message": "second"}, {"id": "OLD", "message": "first"}],
        "head_commit": {"id": "NEW", "message": "second"})"))
                           .payload;
    CHECK(push["head_commit"]["message"].string() == "second");
    CHECK(push["commits"].items().at(0)["message"].string() == "first");
    CHECK(push["pusher"]["name"].string() == "ann");
    CHECK(push["created"].to_string() + push["deleted"].to_string() == "falsefalse");

    const Value deletion = event_from(kind, "push", push_json(R"("after": "NONE", "commits": null)")).payload;
    CHECK((deletion["deleted"].truthy() && deletion["head_commit"].is_null() && deletion["commits"].is_array()));
}

TEST_CASE("GitLab's annotated tag is a push whose head is the tagged commit") {
    const forge::Event event = event_from(Kind::gitlab, "", push_json(R"("object_kind": "tag_push",
        "ref": "refs/tags/v1", "before": "NONE", "checkout_sha": "OLD", "project": {"path_with_namespace": "g/s/r"})"));
    CHECK(event.name == "push");
    CHECK(event.payload["created"].truthy());
    CHECK(event.payload["head_commit"]["id"].string() == with_ids("OLD"));
    CHECK(event.payload["repository"]["owner"]["login"].string() == "g/s");
    CHECK(event.payload["repository"]["name"].string() == "r");
}

TEST_CASE("Gitea's actions get GitHub's names") {
    const auto [members, action] = GENERATE(table<std::string, std::string>({
        {R"("action": "synchronized")", "synchronize"},
        {R"("action": "label_updated")", "labeled"},
        {R"("action": "label_updated", "changes": {"removed_labels": [{"name": "a"}]})", "unlabeled"},
        {R"("action": "label_cleared")", "unlabeled"},
        {R"("action": "edited", "changes": {"title": {"from": "s"}})", "edited"},
        {R"("action": "edited", "changes": {"title": {"from": "wip: t"}})", "ready_for_review"},
        {R"("action": "reviewed")", ""},
    }));
    const forge::Event event = event_from(Kind::gitea, "pull_request", pull_request_json(members));
    CHECK(event.payload["action"].string() == action);
    CHECK(event.ignored.empty() == !action.empty());
    CHECK(event_from(Kind::gitea, "release", R"({"action": "updated"})").payload["action"].string() == "edited");
    CHECK(event_from(Kind::gitea, "delete", R"({"ref": "refs/heads/a"})").payload["ref"].string() == "a");
}

TEST_CASE("GitLab's actions get GitHub's names") {
    const std::string update = R"("action": "update")";
    const auto [attributes, changes, action] = GENERATE_COPY(table<std::string, std::string, std::string>({
        {R"("action": "reopen")", "{}", "reopened"},
        {R"("action": "close")", "{}", "closed"},
        {R"("action": "approved")", "{}", ""},
        {update + R"(, "oldrev": "OLD")", R"({"title": {}})", "synchronize"},
        {update, R"({"updated_at": {}})", ""},
        {update, R"({"description": {"previous": "c"}})", "edited"},
        {update, R"({"title": {}, "draft": {"previous": true, "current": false}})", "ready_for_review"},
        {update, R"({"labels": {"previous": [], "current": [{"title": "a"}]}})", "labeled a"},
        {update, R"({"labels": {"previous": [{"title": "a"}, {"title": "b"}], "current": [{"title": "a"}]}})",
         "unlabeled b"},
    }));
    const forge::Event event = event_from(Kind::gitlab, "", merge_request_json(attributes, changes));
    CHECK(trim(event.payload["action"].string() + " " + event.payload["label"]["name"].string()) == action);
    CHECK(event.ignored.empty() == !action.empty());
}

TEST_CASE("a merge request reads as a pull request") {
    const auto request_with = [](const std::string& attributes) {
        return event_from(Kind::gitlab, "", merge_request_json(attributes)).payload["pull_request"];
    };
    const Value draft = request_with(R"("draft": true)");
    CHECK((draft["draft"].truthy() && !draft["merged"].truthy() && draft["merge_commit_sha"].is_null()));
    CHECK(draft["body"].string() == "d");
    CHECK(draft["html_url"].string() == "https://example.com/7");
    CHECK(draft["labels"].items().at(0)["name"].string() == "bug");
    CHECK(draft["user"]["login"].string() == "ann");
    CHECK(request_with(R"("author_id": 4)")["user"]["login"].is_null());

    const Value fast_forward = request_with(R"("action": "merge", "state": "merged")");
    CHECK(fast_forward["merged"].truthy());
    CHECK(fast_forward["state"].string() == "closed");
    CHECK(fast_forward["merge_commit_sha"].string() == with_ids("NEW"));
    CHECK(forge::head_ref_of(Kind::gitlab, 7) == "refs/merge-requests/7/head");
    CHECK(forge::head_ref_of(Kind::gitea, 7) == "refs/pull/7/head");
}

TEST_CASE("a pull request is from a fork unless its branch is known to be the repository's") {
    const auto is_fork = [](Kind kind, const std::string& body) {
        return forge::is_from_fork(event_from(kind, "pull_request", body).payload["pull_request"]);
    };
    for (const Kind kind : {Kind::github, Kind::gitea}) {
        const auto from = [&](const std::string& head) {
            return is_fork(kind, pull_request_json(R"("a": 1)", R"("head": {"ref": "b", "sha": "NEW", )" + head + "}"));
        };
        CHECK_FALSE(from(R"("repo": {"id": 1, "full_name": "o/r", "fork": true})"));
        CHECK(from(R"("repo": {"id": 2, "full_name": "o/r"})"));
        CHECK(from(R"("repo": {"id": 1, "full_name": "p/r"})"));
        CHECK(from(R"("repo": null)"));
        CHECK(from(R"("repo": {"id": 1, "full_name": "o/r"}, "ref": "refs/pull/7/head")"));
    }
    CHECK(is_fork(Kind::gitea, pull_request_json(R"("a": 1)", R"("flow": 1)")));
    CHECK_FALSE(is_fork(Kind::gitlab, merge_request_json(R"("a": 1)")));
    CHECK(is_fork(Kind::gitlab, merge_request_json(R"("source_project_id": 2)")));
    CHECK(is_fork(Kind::gitlab, merge_request_json(R"("source_project_id": null, "source": null)")));
    CHECK(forge::is_from_fork({}));
}

TEST_CASE("a commit message asks to skip in GitHub's ways only") {
    for (const char* message : {"a [skip ci]", "a\n\n[CI Skip]", "[no ci]", "[skip actions]", "[actions skip] a",
                                "a\n\n\nskip-checks:true", "a\n\n\nskip-checks: true\n"}) {
        CHECK(forge::asks_to_skip(message));
    }
    for (const char* message : {"", "skip ci", "[skip-ci]", "mention skip-checks: true", "a\n\n\nskip-checks: false"}) {
        CHECK_FALSE(forge::asks_to_skip(message));
    }
}

TEST_CASE("the forges' real payloads are read as their files are named") {
    const Path folder = Path(CIORCH_SOURCE_DIR) / "../shared/data/webhooks";
    if (!has_back_end(std::filesystem::exists(folder), "../shared")) return;
    const Value index = expr::parse_json(os::read_file(folder / "index.json").value()).value();
    const std::map<std::string, Kind> kinds{
        {"github", Kind::github}, {"gitea", Kind::gitea}, {"forgejo", Kind::gitea}, {"gitlab", Kind::gitlab}};
    REQUIRE_FALSE(index.members().empty());
    for (const auto& [file, entry] : index.members()) {
        INFO(file);
        const Kind kind = kinds.at(entry["forge"].string());
        const std::string body = os::read_file(folder / file).value();
        const forge::Event event = value_or_throw(deliver(kind, entry["event"].string(), body));
        CHECK(event.ignored.empty() == !file.contains("ping"));
        if (!event.ignored.empty()) continue;
        const Value& payload = event.payload;
        CHECK(payload["repository"]["full_name"].string().contains('/'));
        if (kind == Kind::github) CHECK(expr::to_json(payload) == expr::to_json(expr::parse_json(body).value()));
        if (file.contains("push")) {
            CHECK(event.name == "push");
            CHECK(payload["deleted"].truthy() == file.contains("deleted"));
            CHECK(payload["head_commit"]["id"].truthy() == !file.contains("deleted"));
            CHECK(payload["pusher"]["name"].truthy());
        } else if (file.contains("_request")) {
            CHECK(event.name == "pull_request");
            CHECK(forge::is_from_fork(payload["pull_request"]) == file.contains("fork"));
            CHECK(payload["pull_request"]["merged"].truthy() == (file.contains("merged") || file.contains(".merge.")));
            CHECK(payload["pull_request"]["user"]["login"].truthy());
        }
    }
}

TEST_CASE("webhooks that start no workflow on GitHub are ignored") {
    const auto [name, body, is_ignored] = GENERATE(table<std::string, std::string, bool>({
        {"release", R"({"action": "created", "release": {"draft": true}})", true},
        {"release", R"({"action": "edited", "release": {"draft": true}})", true},
        {"release", R"({"action": "deleted", "release": {"draft": true}})", true},
        {"release", R"({"action": "unpublished", "release": {"draft": true}})", false},
        {"release", R"({"action": "created", "release": {"draft": false}})", false},
        {"deployment_status", R"({"deployment_status": {"state": "inactive"}})", true},
        {"deployment_status", R"({"deployment_status": {"state": "success"}})", false},
        {"merge_group", R"({"action": "destroyed"})", true},
        {"merge_group", R"({"action": "checks_requested"})", false},
        {"workflow_run", R"({"action": "completed"})", true},
        {"check_suite", R"({"action": "requested"})", true},
        {"check_suite", R"({"action": "completed"})", false},
        {"check_run", R"({"action": "completed", "check_run": {"app": {"slug": "github-actions"}}})", true},
        {"check_run", R"({"action": "completed", "check_run": {"app": {"slug": "other"}}})", false},
    }));
    INFO(name << " " << body);
    CHECK(event_from(Kind::github, name, body).ignored.empty() != is_ignored);
}
