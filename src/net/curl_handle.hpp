#pragma once

#include <array>

#include "ciorch/net/address.hpp"
#include "ciorch/net/client.hpp"
#include "ciorch/os/short_path.hpp"

#include "libcurl.hpp"

namespace ciorch::net {

/// A libcurl handle that knows how to reach one server, and keeps its connection.
class CurlHandle {
public:
    /// Throws Error for a URL or a `ca_file` that cannot be used.
    explicit CurlHandle(ClientOptions options);

    const ClientOptions& options() const { return options_; }
    CURL* get() const { return handle_.get(); }
    /// The URL's prefix and `target`. Throws Error unless that is encoded.
    std::string path_of(const std::string& target) const;
    /// For the Host header.
    std::string host() const;
    /// Those of the options with `own` over them. Throws Error for one that HTTP does not allow.
    StringMap headers_with(const StringMap& own) const;

    /// Forgets the options of the last call, and sets those for reaching `target`.
    void prepare(const std::string& target);
    template <class Value>
    void set(CURLoption option, Value value) {
        Libcurl::get().easy_setopt(get(), option, value);
    }
    template <class Value>
    Value info(CURLINFO kind) const {
        Value value{};
        Libcurl::get().easy_getinfo(get(), kind, &value);
        return value;
    }
    CURLcode perform() const { return Libcurl::get().easy_perform(get()); }

    /// Throws what a failure of perform() means for the caller.
    [[noreturn]] void fail(const std::string& target, CURLcode code, bool has_gone_out) const;
    [[noreturn]] void fail(const std::string& target, std::string_view cause, bool has_gone_out) const;

private:
    void choose_authorities();

    ClientOptions options_;
    BaseUrl url_;
    /// PEM; empty for those that libcurl knows.
    std::string authorities_;
    std::optional<os::ShortPath> socket_path_;
    std::array<char, CURL_ERROR_SIZE> problem_{};
    std::unique_ptr<CURL, decltype(curl_easy_cleanup)*> handle_;
};

}  // namespace ciorch::net
