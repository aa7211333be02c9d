#include "support/team.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "ciorch/base/hash.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::test {
namespace {

using expr::Object;
using expr::Value;

std::string signature_of(const std::string& body, std::string_view key) {
    std::array<unsigned char, 32> digest{};
    HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(body.data()),
         body.size(), digest.data(), nullptr);
    return to_hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

Value json_of(const net::Answer& answer) {
    INFO(answer.body);
    REQUIRE(answer.ok());
    return value_or_throw(expr::parse_json(answer.body));
}

Object repository_named(const std::string& name) {
    return {{"full_name", name}, {"default_branch", "main"}};
}

}  // namespace

Team::Team(Setting setting, Backend backend) : Project(setting), storage_(new_storage_settings(backend)) {
    env().insert({{"AWS_ACCESS_KEY_ID", "ciorch"}, {"AWS_SECRET_ACCESS_KEY", "open-sesame"}});
    if (storage_.is_external()) {  // for the commands that come before a server
        const store::Home folders{state(), state()};
        folders.create();
        os::make_folders(folders.server());
        store::remember_storage(folders, storage_, {});
    }
    env()["REMOTE"] = remote();
    shell(R"(git init -q --bare "$REMOTE" && git init -q && git remote add origin "$REMOTE")");
    os::write_file(out() / "helpers", "await() { until [ -e \"$OUT/$1\" ]; do sleep 0.02; done; }\n");
}

Team::~Team() {
    agents_.clear();
    server_.reset();
    // The built-in agent outlives its server, and the lock tells that the id is still its own.
    const Path folder = state() / "server";
    const auto is_running = [&] { return !os::try_lock(folder / "agent.lock", os::LockMode::shared); };
    const auto pid = parse_count(split(os::read_file(folder / "agent.pid").value_or(""), ' ').front());
    if (pid && is_running()) os::signal_process(static_cast<os::Pid>(*pid), os::Signal::kill);
}

Path Team::file_with(std::string_view text) const {
    Path file = home() / os::random_hex(4);
    os::write_file(file, dedent(text));
    return file;
}

void Team::start_server(const Strings& arguments, std::string_view config) {
    const std::string port = url_.empty() ? "0" : url_.substr(url_.rfind(':') + 1);
    const std::string host = env().contains("CIORCH_TEST_HOST") ? env()["CIORCH_TEST_HOST"] : "127.0.0.1";
    Strings argv{env()["CIORCH"],   "serve",    "--listen",
                 host + ":" + port, "--config", file_with(config_of(storage_) + dedent(config))};
    append(argv, arguments);
    if (!contains(argv, "--no-agent")) append(argv, {"--name", "built-in", "--allow-write", out(), "--parallel", "4"});
    server_ = start_program_anew(argv);
    constexpr std::string_view greeting = "Listening on ";
    eventually([&] { return server_output().contains(greeting) || server_output().contains("error"); });
    const std::string output = server_output();
    REQUIRE_THAT(output, has(std::string(greeting)));
    url_ = split(output.substr(output.find(greeting) + greeting.size()), '\n').front();
    if (admin_token_.empty()) admin_token_ = token("admin");
}

os::ExitStatus Team::stop_server(os::Signal signal) {
    server_->signal(signal);
    return server_->wait();
}

Running& Team::start_agent(const std::string& name, const Strings& arguments, const std::string& server_url) {
    Strings argv{"env", "CIORCH_HOME=" + (state().parent_path() / name).native(),
                 "CIORCH_TOKEN=" + must({"token", "create", "--role", "agent", "--name", name}), env()["CIORCH"],
                 "agent"};
    append(argv, {"--server", server_url.empty() ? url_ : server_url, "--name", name, "--allow-write", out()});
    append(argv, arguments);
    Running& agent = *(agents_[name] = start_program_anew(argv));
    eventually([&] { return agent.output().contains("connected to") || agent.output().contains("error"); });
    REQUIRE_THAT(agent.output(), has("connected to"));
    return agent;
}

std::string Team::must(const Strings& arguments) const {
    const Done done = ciorch(arguments);
    INFO(join(arguments, " ") << "\n" << done.all());
    REQUIRE(done.code == 0);
    return std::string(trim(done.output));
}

void Team::add_repository(const Strings& arguments) const {
    Strings all{"repo", "add", repository};
    append(all, arguments);
    for (const auto& [option, value] : StringMap{{"--url", remote()},
                                                 {"--forge", "github"},
                                                 {"--poll", "off"},
                                                 {"--webhook-secret-file", file_with(webhook_secret)}}) {
        if (!contains(all, option)) append(all, {option, value});
    }
    must(all);
}

void Team::workflow(std::string_view text, const std::string& name) const {
    write(".github/workflows/" + name,
          fmt::format("{0}\nenv:\n  OUT: {1}\n  BASH_ENV: {1}/helpers\n", dedent(text), out().native()));
}

Object Team::push_quietly(const std::string& ref, const std::string& message) const {
    const std::string before = shell(fmt::format(R"(git -C "$REMOTE" rev-parse -q --verify {} || true)", ref));
    const std::string after = shell(fmt::format(
        "git add -A && git commit -q --allow-empty -m '{}' && git push -qf origin HEAD:{} && git rev-parse HEAD",
        message, ref));
    return {{"ref", ref},
            {"before", before.empty() ? std::string(40, '0') : before},
            {"after", after},
            {"created", before.empty()},
            {"deleted", false},
            {"repository", repository_named(repository)},
            {"sender", Object{{"login", "developer"}}}};
}

Value Team::push(const std::string& ref, const std::string& message) const {
    return deliver("push", push_quietly(ref, message));
}

Value Team::propose(int number, bool is_from_fork, const std::string& action) const {
    const Value head = Value(push_quietly(fmt::format("refs/pull/{}/head", number)))["after"];
    const Object request{{"number", number},
                         {"head", Object{{"ref", "topic"},
                                         {"sha", head},
                                         {"repo", repository_named(is_from_fork ? "stranger/model" : repository)}}},
                         {"base", Object{{"ref", "main"},
                                         {"sha", shell(R"(git -C "$REMOTE" rev-parse main)")},
                                         {"repo", repository_named(repository)}}}};
    return deliver("pull_request", Object{{"action", action},
                                          {"number", number},
                                          {"pull_request", request},
                                          {"repository", repository_named(repository)}});
}

Value Team::deliver(const std::string& event, const Value& payload) const {
    return await_delivery(json_of(send_webhook(event, expr::to_json(payload)))["delivery"]);
}

net::Answer Team::send_webhook(const std::string& event, const std::string& body, const std::string& id) const {
    const std::string delivery = id.empty() ? os::random_hex(8) : id;
    StringMap headers{{"X-GitHub-Event", event},
                      {"X-GitHub-Delivery", delivery},
                      {"X-Hub-Signature-256", "sha256=" + signature_of(body, webhook_secret)}};
    if (event.ends_with(" Hook"))
        headers = {{"X-Gitlab-Event", event}, {"X-Gitlab-Token", webhook_secret}, {"Idempotency-Key", delivery}};
    headers["Content-Type"] = "application/json";
    return net::Client({url_}).send({"POST", fmt::format("/hooks/{}", repository), headers, body});
}

Value Team::await_delivery(const Value& id) const {
    const std::string target = fmt::format("/repos/{}/deliveries?limit=1&before={}", repository, id.to_number() + 1);
    Value delivery;
    eventually([&] {
        delivery = get(target)["deliveries"].items().at(0);
        return delivery["status"].string() == "done";
    });
    return delivery;
}

net::Answer Team::call(const std::string& token, const std::string& method, const std::string& target,
                       const std::string& body) const {
    net::ClientOptions options{url_};
    if (!token.empty()) options.headers["Authorization"] = "Bearer " + token;
    return net::Client(options).send({method, target, {}, body});
}

Value Team::get(const std::string& target) const {
    return json_of(call(admin_token_, "GET", "/api/v1" + target));
}

Done Team::look(const Value& run) const {
    return {.report = get("/runs/" + run.to_string())};
}

Done Team::await_run(const Value& run) const {
    Done done;
    eventually([&] { return (done = look(run)).report["status"].string() == "completed"; });
    for (const Value& job : done.report["jobs"].items()) {
        const auto target = fmt::format("/api/v1/runs/{}/jobs/{}/log", run.to_string(), job["serial"].to_string());
        done.output += call(admin_token_, "GET", target).body;
    }
    done.errors = expr::to_json(done.report) + "\n" + server_output();
    done.code = done.report["conclusion"].string() == "success" ? 0 : 1;
    return done;
}

std::string Team::await_reason(const Value& run, const std::string& cell) const {
    std::string reason;
    eventually([&] {
        const Done now = look(run);
        for (const Value& job : now.report["jobs"].items()) {
            if (job["cell"].string() == cell) reason = job["reason"].string();
        }
        return reason.starts_with("waits for");
    });
    return reason;
}

Value run_of(const Value& delivery, const std::string& name) {
    Value run;
    for (const Value& outcome : delivery["workflows"].items()) {
        if (outcome["path"].string().ends_with(name) && run.is_null()) run = outcome["run"];
    }
    INFO(expr::to_json(delivery));
    REQUIRE_FALSE(run.is_null());
    return run;
}

std::string reasons_of(const Value& delivery) {
    std::string text = delivery["reason"].string();
    for (const Value& outcome : delivery["workflows"].items())
        text += fmt::format("[{}: {}]", outcome["run"].is_null() ? "no run" : "run", outcome["reason"].string());
    return text;
}

}  // namespace ciorch::test
