#include "ciorch/server/backup.hpp"

#include "ciorch/server/backup_checksum.hpp"

#include "../history/api_client.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {

void backup(const BackupOptions& options) {
    const Path path = os::absolute(options.file);
    if (os::exists(path)) throw Error("{} exists already", options.file);
    if (!os::is_folder(path.parent_path())) throw Error("there is no folder {}", path.parent_path().string());
    const os::Fd file = os::make_unnamed_file(path.parent_path());
    const bool is_local = options.server.url.empty();
    if (is_local) {
        const store::Home home = store::Home::locate();
        const store::StorageSettings settings = store::last_storage_settings(home);
        if (!settings.is_external() && !os::exists(home.database()) && !os::exists(home.registry()))
            throw Error("{} holds nothing to back up; is CIORCH_HOME right?", home.state.string());
        server::write_backup({home, settings, nullptr}, server::KeyInBackup::included, file.get());
    } else {
        // The server packs all before it answers.
        ApiClient(options.server, std::chrono::hours(6))
            .send({.target = "/backup",
                   .consume = [&](std::string_view piece) { os::write_all(file.get(), piece, options.file); }});
        server::verify_checksum(file.get());
    }
    os::flush_to_disk(file.get(), options.file);
    if (!os::publish_file(file.get(), path)) throw Error("{} exists already", options.file);
    print(fmt::format("Wrote {} ({}). {}\n", options.file, format_size(os::size_of(file.get())),
                      is_local ? "It holds the secret key, unless that is kept outside the state."
                               : "It does not hold the secret key; keep a copy of that."));
}

void restore(const std::string& file) {
    const store::Home home = store::Home::locate();
    const server::Restored restored = server::restore_backup(home, value_or_throw(os::open_to_read(file)).get());
    print(fmt::format("Restored {} to {}.\n", file, home.state.string()));
    if (!restored.is_verified)
        print_warning(
            "this backup is from ciorch 0.1.0 and has no checksum, so damage to its logs or sources would not show");
    if (restored.lacks_key)
        print(fmt::format("It did not hold the secret key. Put that at {}, or where secret-key-file says.\n",
                          home.secret_key().string()));
}

}  // namespace ciorch::cli
