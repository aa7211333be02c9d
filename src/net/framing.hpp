#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ciorch/base/error.hpp"
#include "ciorch/base/text.hpp"

#include "message.hpp"

namespace ciorch::net {

constexpr std::size_t largest_socket_message = std::size_t{64} << 20U;

/// The WebSocket protocol as bytes in and bytes out, with no socket or clock. Pings are answered.
class Framing {
public:
    /// Throws Broken when the process is out of descriptors.
    Framing();
    ~Framing();

    /// Starts as a server, with the answer, which has `headers` too, as the output.
    Result<void> accept(const Head& request, const StringMap& headers);
    /// Starts as a client. `exchange` sends the request, and gives the headers of the answer.
    Result<void> offer(const std::string& target, const StringMap& headers,
                       const std::function<StringMap(std::string_view)>& exchange);

    void feed(std::string_view bytes);
    /// Empty when it needs more bytes, and from close() on.
    std::optional<std::string> next_message();
    /// Why no more will come, once next_message() has found that.
    const std::optional<std::string>& ending() const;

    void write(std::string_view message);
    void ping();
    /// Once, and nothing is written after it. The ending comes when the peer has agreed.
    void close();
    /// The caller takes from here what is to be sent.
    std::string& output();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace ciorch::net
