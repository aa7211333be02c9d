#include "ciorch/os/certificates.hpp"

namespace ciorch::os {

std::optional<Path> system_certificates() {
    // Debian and Arch; Fedora, old and new; openSUSE; Alpine.
    for (const char* file :
         {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
        if (open_to_read(file)) return file;
    }
    return std::nullopt;
}

}  // namespace ciorch::os
