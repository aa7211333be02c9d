#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ciorch/base/text.hpp"

#include "channel.hpp"

namespace ciorch::net {

/// Of a request or an answer.
struct Head {
    std::string method;
    std::string target;
    unsigned status = 0;
    /// By their names in upper case. Repeated ones are joined.
    StringMap headers;
    bool is_http_1_0 = false;
    bool keeps_alive = false;
};

/// Reads one HTTP message after another from a channel. It throws Broken.
class MessageReader {
public:
    enum class Kind : std::uint8_t { request, answer, answer_without_body };
    using Consumer = std::function<void(std::string_view)>;

    explicit MessageReader(Channel& channel);
    ~MessageReader();

    /// Comes before each message.
    void expect(Kind kind);
    /// Reads what has come, and never waits. True once head() is whole.
    bool try_head();
    const Head& head() const;
    /// Whether any of the message has come.
    bool has_begun() const;

    /// The peer has `patience` for each piece.
    void read_body(const Consumer& consume, Duration patience);
    /// Drops as much of the body as has been read along with the head.
    void skip_buffered_body();
    bool is_done() const;
    /// What has been read behind the message.
    std::string_view surplus() const { return std::string_view(buffer_).substr(start_, end_ - start_); }

private:
    class Parser;

    /// False when it needs more bytes.
    bool parse();
    /// False when it would have to wait.
    bool fill();

    Channel& channel_;
    std::unique_ptr<Parser> parser_;
    std::string buffer_;
    std::size_t start_ = 0;
    std::size_t end_ = 0;
};

/// Whether it can be a method, or the name of a header.
bool is_token(std::string_view text);
/// Those that say where a message ends, which only this part may set.
bool is_framing_header(std::string_view name);
/// With its line end.
std::string status_line(unsigned status);
/// Hands over `size` bytes from `first` on, while `consume` is true. Throws Error when the file does not have them.
bool read_file_range(int file, std::uint64_t first, std::uint64_t size,
                     const std::function<bool(std::string_view)>& consume);

}  // namespace ciorch::net
