#include "stand_ins.hpp"

#include "ciorch/expr/json.hpp"

namespace ciorch::test {

ForgeStandIn::ForgeStandIn()
    : server_(std::move(listener_.socket), {}, with_body(std::bind_front(&ForgeStandIn::answer, this))) {}

Strings ForgeStandIn::options(const Team& team) const {
    return {"--api-url", fmt::format("http://127.0.0.1:{}", listener_.port), "--forge-token-file",
            team.file_with(token)};
}

net::Response ForgeStandIn::answer(const net::Request& request, const std::string& text) {
    const std::scoped_lock lock(mutex_);
    const std::string shown = value_of(request.headers, "AUTHORIZATION") + value_of(request.headers, "PRIVATE-TOKEN");
    if (!shown.ends_with(token)) return {401};
    if (request.method == "GET") ++listings_;
    if (failure_.status != 0 && (request.path + text).contains(failing_part_))
        return {failure_.status, failure_.headers};
    if (request.method == "GET") return {200, {}, expr::to_json(pull_requests_)};
    const expr::Value body = value_or_throw(expr::parse_json(text));
    history_.push_back(body);
    expr::Object status = body.members();
    status.set("path", request.raw_path);
    statuses_[{split(request.path, '/').back(), body["context"].string() + body["name"].string()}] = status;
    return {201, {}, "{}"};
}

void ForgeStandIn::fail_with(unsigned status, const std::string& part, const std::string& retry_after) {
    const std::scoped_lock lock(mutex_);
    failure_ = {status};
    if (!retry_after.empty()) failure_.headers["Retry-After"] = retry_after;
    failing_part_ = part;
}

Strings ForgeStandIn::history(std::string_view member) const {
    const std::scoped_lock lock(mutex_);
    Strings values;
    for (const expr::Value& body : history_) values.push_back(body[member].string());
    return values;
}

std::size_t ForgeStandIn::listing_count() const {
    const std::scoped_lock lock(mutex_);
    return listings_;
}

void ForgeStandIn::set_pull_requests(expr::Array requests) {
    const std::scoped_lock lock(mutex_);
    pull_requests_ = std::move(requests);
}

expr::Value ForgeStandIn::status(const std::string& commit, const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    const auto found = statuses_.find({commit, name});
    return found == statuses_.end() ? expr::Value() : found->second;
}

expr::Value ForgeStandIn::await(const std::string& commit, const std::string& name, const std::string& state) const {
    INFO(name << " is to be " << state);
    eventually([&] { return status(commit, name)["state"].string() == state; });
    return status(commit, name);
}

std::size_t ForgeStandIn::status_count() const {
    const std::scoped_lock lock(mutex_);
    return statuses_.size();
}

void make_certificate(const Team& team, const std::string& name) {
    team.shell(
        fmt::format("cd && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test "
                    "-addext subjectAltName=IP:127.0.0.1 -out {0}.pem -keyout {0}.key",
                    name));
}

ReverseProxy::ReverseProxy(const Team& team) : team_(team), port_(free_port()) {
    make_certificate(team, "proxy");
    // The location is the one in docs/server.md.
    os::write_file(team.home() / "nginx.conf", fmt::format(R"(
        daemon off; master_process off; pid nginx.pid;
        events {{}}
        http {{
            access_log off;
            client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
            server {{
                listen 127.0.0.1:{} ssl;
                ssl_certificate proxy.pem;
                ssl_certificate_key proxy.key;
                location /ci/ {{
                    proxy_pass {}/;
                    proxy_http_version 1.1;
                    proxy_set_header Upgrade $http_upgrade;
                    proxy_set_header Connection $http_connection;
                    client_max_body_size 0;
                }}
            }}
        }})",
                                                           port_, team.url()));
    mend();
}

void ReverseProxy::mend() {
    const Path pid_file = team_.home() / "nginx.pid";
    os::remove_tree(pid_file);
    process_ = team_.start_program_anew({"nginx", "-e", "stderr", "-p", team_.home(), "-c", "nginx.conf"});
    eventually([&] { return os::exists(pid_file); });
}

}  // namespace ciorch::test
