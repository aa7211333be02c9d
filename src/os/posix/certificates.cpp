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

std::string trusted_certificates(const StringMap& variables) {
    constexpr std::size_t largest_bundle = std::size_t{16} << 20U;
    Strings files{system_certificates().value_or(Path())};
    for (const char* name : certificate_variables) {
        if (!contains(files, value_of(variables, name))) files.push_back(value_of(variables, name));
    }
    std::string text;
    for (const auto& file : files) {
        if (const auto bundle = read_file(file, largest_bundle); bundle && !bundle->empty()) text += *bundle + "\n";
    }
    return text;
}

}  // namespace ciorch::os
