#pragma once

#include <map>
#include <memory>

#include "ciorch/net/client.hpp"

#include "support/storage.hpp"

namespace ciorch::test {

/// A developer's clone, which is root(), with its remote, a server and agents: all real processes on loopback.
class Team : public Project {
public:
    static constexpr const char* repository = "lab/model";
    static constexpr const char* webhook_secret = "what only the forge knows";

    explicit Team(Setting setting = Setting::host, Backend backend = usual_backend());
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    ~Team();

    Path remote() const { return home() / "remote.git"; }
    const std::string& url() const { return url_; }
    /// For all later calls, and the next server.
    void use_url(std::string url) { url_ = std::move(url); }
    const std::string& admin_token() const { return admin_token_; }
    /// That of the next server.
    store::StorageSettings& storage() { return storage_; }

    /// On the port of the last one. The built-in agent, unless there is none, is called `built-in`.
    void start_server(const Strings& arguments = {}, std::string_view config = {});
    /// Returns how it ended.
    os::ExitStatus stop_server(os::Signal signal);
    os::Pid server_pid() const { return server_->pid(); }
    std::string server_output() const { return server_->output(); }
    /// With a state of its own, and a token of its name. It returns once it has connected.
    Running& start_agent(const std::string& name, const Strings& arguments = {}, const std::string& server_url = {});

    /// The remote, with a webhook secret and no polling unless `arguments` say otherwise.
    void add_repository(const Strings& arguments = {}) const;
    /// Runs ciorch, fails the test unless that succeeds, and returns its trimmed output.
    std::string must(const Strings& arguments) const;
    std::string token(const std::string& role) const { return must({"token", "create", "--role", role}); }
    /// A new file outside of root().
    Path file_with(std::string_view text) const;

    /// Its steps have $OUT, and `await NAME`, which waits until release(NAME).
    void workflow(std::string_view text, const std::string& name = "ci.yml") const;
    void release(const std::string& name) const { os::write_file(out() / name, "go"); }
    /// Commits, pushes HEAD to `ref` by force, and returns the payload that GitHub would send.
    expr::Object push_quietly(const std::string& ref = "refs/heads/main", const std::string& message = "change") const;
    /// The same with its webhook. These three return the delivery once it has been dealt with.
    expr::Value push(const std::string& ref = "refs/heads/main", const std::string& message = "change") const;
    /// Proposes HEAD for main.
    expr::Value propose(int number, bool is_from_fork = false, const std::string& action = "opened") const;
    expr::Value deliver(const std::string& event, const expr::Value& payload) const;
    /// Signed as GitHub does, or with the token of GitLab for one of its events.
    net::Answer send_webhook(const std::string& event, const std::string& body, const std::string& id = {}) const;
    expr::Value await_delivery(const expr::Value& id) const;

    /// `target` is behind the server's URL.
    net::Answer call(const std::string& token, const std::string& method, const std::string& target,
                     const std::string& body = {}) const;
    /// As an administrator, behind /api/v1.
    expr::Value get(const std::string& target) const;
    /// The run as it is, in Done::report.
    Done look(const expr::Value& run) const;
    /// The same once it has ended, with all its logs in Done::output.
    Done await_run(const expr::Value& run) const;
    /// Once it starts with "waits for".
    std::string await_reason(const expr::Value& run, const std::string& cell) const;

private:
    store::StorageSettings storage_;
    std::string url_;
    std::string admin_token_;
    std::unique_ptr<Running> server_;
    std::map<std::string, std::unique_ptr<Running>> agents_;
};

/// The run that a delivery has started for its only, or else the named, workflow.
expr::Value run_of(const expr::Value& delivery, const std::string& name = {});
/// All that a delivery says about why it did or did not start runs.
std::string reasons_of(const expr::Value& delivery);

}  // namespace ciorch::test
