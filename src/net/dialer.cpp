#include "dialer.hpp"

#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/system.hpp"

#include "message.hpp"
#include "tcp.hpp"

namespace ciorch::net {

Dialer::Dialer(const ClientOptions& options)
    : name_(options.base_url),
      url_(value_or_throw(parse_base_url(options.base_url))),
      patience_(options.patience),
      proxy_(choose_proxy(url_, os::environment_variables())) {
    if (url_.is_secure || !options.ca_file.empty()) tls_ = Tls::for_client(options.ca_file);
}

std::shared_ptr<Channel> Dialer::dial() const {
    if (!url_.socket_path.empty()) return dial_unix();
    try {
        auto channel = proxy_ ? tunnel() : std::make_shared<Channel>(connect_over_tcp(url_.address, patience_));
        if (url_.is_secure) {
            channel->secure(tls_->connect(url_.address));
            channel->shake_hands(deadline_in(patience_));
        }
        return channel;
    } catch (const Broken&) {
        throw;
    } catch (const Error& error) {
        throw Error("cannot connect to {}: {}", name_, error.what());
    }
}

std::shared_ptr<Channel> Dialer::dial_unix() const {
    try {
        return std::make_shared<Channel>(os::connect_to(Path(".") / url_.socket_path));
    } catch (const Error& error) {
        throw Broken(Broken::Cause::lost, error.what());
    }
}

std::shared_ptr<Channel> Dialer::tunnel() const {
    std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", url_.address.text());
    if (!proxy_->authorization.empty()) request += fmt::format("Proxy-Authorization: {}\r\n", proxy_->authorization);
    unsigned status = 0;
    try {
        auto channel = std::make_shared<Channel>(connect_over_tcp(proxy_->address, patience_));
        channel->write(request + "\r\n", patience_);
        MessageReader reader(*channel);
        reader.expect(MessageReader::Kind::answer_without_body);
        for (const Deadline deadline = deadline_in(patience_); !reader.try_head();)
            channel->wait(true, false, deadline);
        status = reader.head().status;
        if (status / 100 == 2) return channel;
    } catch (const Broken& problem) {
        throw Broken(problem.cause, fmt::format("the proxy {} failed: {}", proxy_->address.text(), problem.what()));
    }
    const std::string refusal = fmt::format("the proxy {} answered {}", proxy_->address.text(), status);
    if (status >= 500 || status == 408 || status == 429) throw Broken(Broken::Cause::lost, refusal);
    throw Error("{}", refusal);
}

}  // namespace ciorch::net
