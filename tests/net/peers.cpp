#include "peers.hpp"

#include <array>
#include <cstdlib>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::test {
namespace {

/// So that a test which goes wrong fails rather than hangs.
void await_bytes(int fd) {
    if (!os::wait_readable(std::array{fd}, std::chrono::seconds(30))[0]) throw Error("nothing came");
}

}  // namespace

Certificate::Certificate(const std::string& names)
    : folder(std::filesystem::temp_directory_path(), "ciorch-net-"),
      file(folder.path() / "certificate.pem"),
      key(folder.path() / "key.pem") {
    const std::shared_ptr<EVP_PKEY> pair(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
    const std::shared_ptr<X509> made(X509_new(), X509_free);
    const std::shared_ptr<X509_EXTENSION> extension(
        X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, names.c_str()), X509_EXTENSION_free);
    const std::string subject = os::random_hex(8);
    X509_set_version(made.get(), 2);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "O", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1, 0);
    X509_set_issuer_name(made.get(), X509_get_subject_name(made.get()));
    X509_gmtime_adj(X509_getm_notBefore(made.get()), -3600);
    X509_gmtime_adj(X509_getm_notAfter(made.get()), 3600);
    X509_set_pubkey(made.get(), pair.get());
    X509_add_ext(made.get(), extension.get(), -1);
    X509_sign(made.get(), pair.get(), EVP_sha256());
    const auto open = [](const Path& path) { return std::shared_ptr<BIO>(BIO_new_file(path.c_str(), "w"), BIO_free); };
    PEM_write_bio_X509(open(file).get(), made.get());
    PEM_write_bio_PrivateKey(open(key).get(), pair.get(), nullptr, nullptr, 0, nullptr, nullptr);
}

LocalServer::LocalServer(net::Handler handler, net::ServerOptions options, Transport transport) {
    net::Listener listener;
    if (transport == Transport::unix_socket) {
        const Path folder = certificate.folder.path() / std::string(200, 'x');
        os::make_folders(folder);
        listener.socket = os::listen_at(folder / "socket");
        client_options.base_url = "unix:" + (folder / "socket").string();
    } else {
        listener = net::listen_on("127.0.0.1:0");
        port = listener.port;
        client_options.base_url =
            fmt::format("{}://127.0.0.1:{}", transport == Transport::tls ? "https" : "http", port);
    }
    if (transport == Transport::tls) {
        options.certificate = client_options.ca_file = certificate.file;
        options.key = certificate.key;
    }
    server.emplace(std::move(listener.socket), std::move(options), std::move(handler));
}

RawPeer RawPeer::connect(std::uint16_t port) {
    os::Fd fd(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (::connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        throw Error("cannot connect: {}", os::last_error());
    const int on = 1;
    setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return {std::move(fd)};
}

bool RawPeer::send(std::string_view bytes) const {
    return os::write_all(socket.get(), bytes, "to a peer");
}

std::string RawPeer::read_through(std::string_view end) const {
    std::string text;
    for (std::array<char, 1> byte{}; end.empty() || !text.ends_with(end); text += byte[0]) {
        await_bytes(socket.get());
        if (os::read_some(socket.get(), byte) != 1U) break;
    }
    return text;
}

std::string RawPeer::read_all() const {
    return read_through("");
}

ScriptedServer::ScriptedServer(const std::function<void(const Accept&)>& script)
    : url(fmt::format("http://127.0.0.1:{}", listener.port)), done(std::async(std::launch::async, script, [this] {
          await_bytes(listener.socket.get());
          return RawPeer{os::accept_from(listener.socket.get())};
      })) {}

Variable::Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
}

Variable::~Variable() {
    if (before_) {
        setenv(name_, before_->c_str(), 1);
    } else {
        unsetenv(name_);
    }
}

net::Response echo_body(const net::Request& request) {
    return net::read_text(request, std::size_t{64} << 20U,
                          [](const std::string& body) { return net::Response{.body = body}; });
}

net::Handler echo_at_most(std::size_t limit) {
    return with_body([](const net::Request&, const std::string& body) { return net::Response{.body = body}; }, limit);
}

net::SocketListener echo_messages(const std::shared_ptr<net::SocketSender>& socket) {
    return {[socket](std::string message) { socket->send(std::move(message)); }, [](const std::string&) {}};
}

std::string patterned(std::size_t size) {
    std::string bytes;
    for (int number = 0; bytes.size() < size; ++number) bytes += std::to_string(number).append(90, '.');
    bytes.resize(size);
    return bytes;
}

os::Fd file_holding(std::string_view bytes) {
    os::Fd file(memfd_create("test", MFD_CLOEXEC));
    os::write_all(file.get(), bytes, "a file");
    return file;
}

std::string failure_of(const std::function<void()>& action) {
    try {
        action();
        return "none";
    } catch (const net::Unreachable& error) {
        return fmt::format("Unreachable: {}", error.what());
    } catch (const Error& error) {
        return fmt::format("Error: {}", error.what());
    }
}

}  // namespace ciorch::test
