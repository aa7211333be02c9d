#include "ciorch/os/certificates.hpp"

namespace ciorch::os {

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
