#pragma once

#include <mutex>

#include "ciorch/expr/value.hpp"
#include "ciorch/net/server.hpp"

#include "support/http_server.hpp"
#include "support/team.hpp"

namespace ciorch::test {

/// The part of GitHub's and GitLab's API that takes commit statuses and lists pull requests.
class ForgeStandIn {
public:
    static constexpr const char* token = "the-servers-own-token";

    ForgeStandIn();

    /// What makes `ciorch repo add` use it.
    Strings options(const Team& team) const;
    /// All requests whose path or body has `part` get this status from now on; 0 ends that.
    void fail_with(unsigned status, const std::string& part = {}, const std::string& retry_after = "1");
    /// How often the pull requests were asked for.
    std::size_t listing_count() const;
    void set_pull_requests(expr::Array requests);
    /// The last body that was posted for the commit under that name, with the request's `path`; null for none.
    expr::Value status(const std::string& commit, const std::string& name) const;
    /// Once its state is that.
    expr::Value await(const std::string& commit, const std::string& name, const std::string& state) const;
    std::size_t status_count() const;
    /// That member of each body that was posted, in their order.
    Strings history(std::string_view member) const;

private:
    net::Response answer(const net::Request& request, const std::string& text);

    mutable std::mutex mutex_;
    net::Response failure_{0};
    std::string failing_part_;
    expr::Array history_;
    std::size_t listings_ = 0;
    expr::Array pull_requests_;
    std::map<std::pair<std::string, std::string>, expr::Value> statuses_;
    net::Listener listener_ = net::listen_on_loopback();
    test::HttpServer server_;
};

/// nginx in front of a team's server, with TLS, under the prefix /ci.
class ReverseProxy {
public:
    explicit ReverseProxy(const Team& team);

    std::string url() const { return fmt::format("https://127.0.0.1:{}/ci", port_); }
    Path certificate() const { return team_.home() / "proxy.pem"; }
    /// Breaks all connections, and takes no new ones.
    void cut() { process_.reset(); }
    void mend();

private:
    const Team& team_;
    std::uint16_t port_;
    std::unique_ptr<Running> process_;
};

/// One that was free a moment ago.
inline std::uint16_t free_port() {
    return net::listen_on_loopback().port;
}

/// A self-signed one for 127.0.0.1, as NAME.pem and NAME.key in the team's home.
void make_certificate(const Team& team, const std::string& name);

}  // namespace ciorch::test
