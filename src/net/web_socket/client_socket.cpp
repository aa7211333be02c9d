// A client's WebSocket. libcurl makes the connection, through any proxy and with TLS, and Beast speaks on it.

#include "../curl_handle.hpp"
#include "socket_session.hpp"

namespace ciorch::net {
namespace {

class CurlTransport final : public Transport {
public:
    /// Asio and libcurl each close their own descriptor.
    CurlTransport(asio::io_context& context, CurlHandle& handle)
        : Transport(context, os::duplicate(handle.info<curl_socket_t>(CURLINFO_ACTIVESOCKET))), handle_(handle) {}

private:
    Attempt try_read(std::span<char> buffer) override {
        std::size_t count = 0;
        const CURLcode code = Libcurl::get().easy_recv(handle_.get(), buffer.data(), buffer.size(), &count);
        if (code == CURLE_AGAIN) return {};
        return code == CURLE_OK && count > 0 ? Attempt{count} : Attempt{.failure = asio::error::eof};
    }

    Attempt try_write(std::string_view bytes) override {
        std::size_t count = 0;
        const CURLcode code = Libcurl::get().easy_send(handle_.get(), bytes.data(), bytes.size(), &count);
        if (code != CURLE_OK && code != CURLE_AGAIN) return {.failure = asio::error::connection_reset};
        return {.count = count, .awaits = Socket::wait_write};
    }

    CurlHandle& handle_;
};

/// Its event loop runs on the thread that waits for it.
class ClientSocket final : public WebSocket {
public:
    explicit ClientSocket(const ClientOptions& options) : handle_(options) {}

    // NOLINTNEXTLINE(bugprone-exception-escape): only when memory has run out
    ~ClientSocket() override {
        if (!sender_) return;
        sender_->close();
        while (ClientSocket::receive()) {
        }
    }

    /// Gives the answer that refuses it, if one does.
    std::optional<Answer> open(const std::string& target) {
        handle_.prepare(target);
        handle_.set(CURLOPT_CONNECT_ONLY, 1L);
        if (const CURLcode code = handle_.perform(); code != CURLE_OK) handle_.fail(target, code, false);
        const auto session =
            SocketSession::make(std::make_unique<CurlTransport>(context_, handle_), handle_.options().timeout);
        std::optional<std::pair<std::string, Answer>> outcome;
        session->connect(
            handle_.host(), handle_.path_of(target), handle_.headers_with({}),
            [&](const std::string& problem, Answer answer) { outcome.emplace(problem, std::move(answer)); });
        while (!outcome) context_.run_one();
        auto& [problem, answer] = *outcome;
        if (answer.status >= 200) return std::move(answer);
        if (!problem.empty()) handle_.fail(target, problem, false);
        sender_ = session->sender();
        session->start({[this](std::string message, std::function<void()> resume) {
                            message_ = std::move(message);
                            resume_ = std::move(resume);
                        },
                        [this](const std::string& why) { ending_ = why; }});
        return std::nullopt;
    }

    void send(std::string message) override { sender_->send(std::move(message)); }
    void close() override { sender_->close(); }

    std::optional<std::string> receive() override {
        if (resume_) std::exchange(resume_, nullptr)();
        while (!message_ && ending_.empty()) context_.run_one();
        return std::exchange(message_, std::nullopt);
    }

    std::string ending() const override { return ending_; }

private:
    CurlHandle handle_;
    asio::io_context context_{1};
    asio::executor_work_guard<asio::io_context::executor_type> keep_running_{context_.get_executor()};
    std::shared_ptr<SocketSender> sender_;
    std::optional<std::string> message_;
    std::function<void()> resume_;
    std::string ending_;
};

}  // namespace

std::expected<std::shared_ptr<WebSocket>, Answer> Client::open_socket(const std::string& target) {
    auto socket = std::make_shared<ClientSocket>(handle_->options());
    if (auto refusal = socket->open(target)) return std::unexpected(std::move(*refusal));
    return socket;
}

}  // namespace ciorch::net
