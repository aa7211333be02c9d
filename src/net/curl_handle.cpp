#include "curl_handle.hpp"

#include <algorithm>
#include <system_error>

#include "ciorch/os/certificates.hpp"
#include "ciorch/os/platform.hpp"

#include "headers.hpp"

namespace ciorch::net {
namespace {

curl_socket_t open_private_socket(void* /*unused*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
    return static_cast<curl_socket_t>(os::open_socket(address->family, address->socktype, address->protocol).release());
}

}  // namespace

const Libcurl& Libcurl::get() {
    static const Libcurl loaded = [] {
        constexpr unsigned oldest_version = 0x075000;
        Libcurl curl;
        if (!curl.library) throw Error("calling a server needs {}; install the package libcurl4 or libcurl", file_name);
        if (const auto* about = curl.version_info(CURLVERSION_NOW); about->version_num < oldest_version)
            throw Error("calling a server needs libcurl 7.80 or later, and this machine has {}", about->version);
        if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw Error("libcurl cannot start");
        return curl;
    }();
    return loaded;
}

void load_libcurl() {
    Libcurl::get();
}

CurlHandle::CurlHandle(ClientOptions options)
    : options_(std::move(options)),
      url_(value_or_throw(parse_base_url(options_.base_url))),
      handle_(Libcurl::get().easy_init(), Libcurl::get().easy_cleanup) {
    if (!handle_) throw Error("libcurl cannot start");
    choose_authorities();
}

void CurlHandle::choose_authorities() {
    if (!options_.ca_file.empty()) {
        const Result<std::string> own = os::read_file(options_.ca_file);
        if (!own || !own->contains("CERTIFICATE-----"))
            throw Error("cannot use the certificates in {}: {}", options_.ca_file.string(),
                        own ? "it is not PEM" : own.error());
        authorities_ = *own + "\n";
    }
    if (!url_.is_secure) return;
    // libcurl knows only the places of the distribution that has built it, and heeds no variable.
    const std::string named = os::environment_variable("SSL_CERT_FILE");
    authorities_ += os::read_file(named.empty() ? os::system_certificates().value_or("") : Path(named)).value_or("");
}

std::string CurlHandle::path_of(const std::string& target) const {
    if (std::ranges::any_of(target, [](unsigned char c) { return c <= ' ' || c > '~'; }))
        throw Error("a request to {} has a path or query that is not encoded", options_.base_url);
    const bool is_joined =
        target.starts_with('/') || (!url_.prefix.empty() && (target.empty() || target.starts_with('?')));
    return url_.prefix + (is_joined ? "" : "/") + target;
}

std::string CurlHandle::host() const {
    if (!url_.socket_path.empty()) return "localhost";
    const std::string text = url_.address.text();
    return url_.address.port == (url_.is_secure ? 443 : 80) ? text.substr(0, text.rfind(':')) : text;
}

StringMap CurlHandle::headers_with(const StringMap& own) const {
    StringMap headers{{"User-Agent", "ciorch"}};
    for (const StringMap* layer : {&options_.headers, &own}) {
        for (const auto& header : *layer) {
            if (!is_token(header.first) ||
                header.second.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
                throw Error("the header '{}' for {} has a character that HTTP does not allow", printable(header.first),
                            options_.base_url);
            std::erase_if(headers, [&](const auto& other) { return equals_ignoring_case(other.first, header.first); });
            if (!is_framing_header(header.first)) headers.insert(header);
        }
    }
    return headers;
}

void CurlHandle::prepare(const std::string& target) {
    Libcurl::get().easy_reset(get());
    set(CURLOPT_URL, fmt::format("http{}://{}{}", url_.is_secure ? "s" : "", host(), path_of(target)).c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, problem_.data());
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(std::min<Duration::rep>(options_.timeout.count(), INT_MAX)));
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(std::min<Duration::rep>(options_.time_limit.count(), INT_MAX)));
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    // Windows would refuse a private authority that publishes no list of revoked certificates.
    if (is_windows) set(CURLOPT_SSL_OPTIONS, long{CURLSSLOPT_REVOKE_BEST_EFFORT});
    curl_blob blob{authorities_.data(), authorities_.size(), CURL_BLOB_NOCOPY};
    if (!authorities_.empty()) set(CURLOPT_CAINFO_BLOB, &blob);
    if (!authorities_.empty()) set(CURLOPT_CAINFO, nullptr);
    if (const std::string folder = os::environment_variable("SSL_CERT_DIR"); !folder.empty())
        set(CURLOPT_CAPATH, folder.c_str());
    set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (!url_.socket_path.empty() || url_.address.is_loopback()) set(CURLOPT_PROXY, "");
    set(CURLOPT_OPENSOCKETFUNCTION, &open_private_socket);
    if (url_.socket_path.empty()) return;
    try {
        set(CURLOPT_UNIX_SOCKET_PATH, socket_path_.emplace(url_.socket_path).text().c_str());
    } catch (const Error& error) {
        fail(target, error.what(), false);
    }
}

void CurlHandle::fail(const std::string& target, CURLcode code, bool has_gone_out) const {
    const std::string cause = problem_[0] != '\0' ? problem_.data() : Libcurl::get().easy_strerror(code);
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        throw Error("cannot connect to {}: its certificate is not trusted: {}", options_.base_url, cause);
    if (code == CURLE_SSL_CACERT_BADFILE)
        throw Error("cannot use the certificates in {}: {}", options_.ca_file.string(), cause);
    if (const Answer proxy{static_cast<unsigned>(info<long>(CURLINFO_HTTP_CONNECTCODE))}; proxy.status >= 300) {
        const std::string refusal = fmt::format("the proxy answered {}", proxy.status);
        if (proxy.status >= 500 || proxy.is_outage()) fail(target, refusal, false);
        throw Error("cannot connect to {}: {}", options_.base_url, refusal);
    }
    if (code != CURLE_COULDNT_CONNECT) fail(target, cause, has_gone_out);
    const int number = static_cast<int>(info<long>(CURLINFO_OS_ERRNO));
    fail(target, number == 0 ? "nothing listens there" : std::system_category().message(number), has_gone_out);
}

void CurlHandle::fail(const std::string& target, std::string_view cause, bool has_gone_out) const {
    // The query may hold a secret.
    const std::string message = fmt::format("no answer from {}{}: {}", without_trailing_slashes(options_.base_url),
                                            target.substr(0, target.find('?')), cause);
    if (has_gone_out) throw Unanswered("{}", message);
    throw Unreachable("{}", message);
}

}  // namespace ciorch::net
