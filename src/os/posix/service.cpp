#include "ciorch/os/service.hpp"

namespace ciorch::os {

void install_service(const std::string& /*name*/, const Strings& /*argv*/) {
    throw Error("--install-service is for Windows; the folder 'packaging' has files for systemd and launchd");
}

void run_as_service(const Command& /*command*/, const Path& /*log*/) {
    throw Error("--service is for Windows; systemd and launchd start 'ciorch agent' as it is");
}

}  // namespace ciorch::os
