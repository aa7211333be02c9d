#include "conda_certificates.hpp"

#include "ciorch/os/certificates.hpp"
#include "ciorch/protocol/conda_spec.hpp"

namespace ciorch::builtin {
namespace {

constexpr const char* packaged_bundle = "ssl/cacert.pem";

bool machine_sets_certificates() {
    for (const Path folder : {"/etc/conda", "/var/lib/conda"}) {
        std::vector<Path> files = os::list_folder(folder / "condarc.d");
        for (const char* name : {".condarc", "condarc", ".mambarc"}) files.push_back(folder / name);
        for (const Path& file : files) {
            if (protocol::sets_certificates_in(os::read_file(file).value_or(""))) return true;
        }
    }
    return false;
}

}  // namespace

void add_machines_certificates(const Invocation& call, const Path& prefix) {
    const Path file = prefix / packaged_bundle;
    const auto packaged = os::read_file(file);
    if (!packaged) return;
    const std::string machines = os::trusted_certificates(call.env);
    if (packaged->ends_with(machines)) return;
    // A new file, since the old one may be a link into the package cache.
    os::remove_tree(file);
    os::write_file(file, *packaged + "\n" + machines);
}

std::string certificates_setting(const Invocation& call, const Path& root) {
    const std::string machines = os::trusted_certificates(call.env);
    if (machines.empty() || machine_sets_certificates()) return {};
    // Apart from the package's file, which an update of conda replaces.
    const Path file = root / "certificates.pem";
    os::write_file(file, os::read_file(root / packaged_bundle).value_or(machines));
    return protocol::condarc_text({{"ssl_verify", file.native()}});
}

}  // namespace ciorch::builtin
