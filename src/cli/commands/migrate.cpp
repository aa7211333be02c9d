#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/server/leadership.hpp"
#include "ciorch/server/migration.hpp"

#include "../settings/config.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

std::string describe_progress(const server::Migrated& done) {
    return fmt::format("{} and {} ({})", count_of(done.runs, "run"), count_of(done.blobs, "file"),
                       format_size(done.bytes));
}

void copy_state(const store::Storage& from, const store::Storage& to) {
    Duration reported_at = os::monotonic_now();
    const server::Migrated done = server::migrate(from, to, [&](const server::Migrated& so_far) {
        if (os::monotonic_now() - reported_at < std::chrono::seconds(10)) return;
        reported_at = os::monotonic_now();
        print_error(describe_progress(so_far) + " so far\n");
    });
    for (const std::string& warning : done.warnings) print_warning(warning);
    print(fmt::format("Copied and verified {}.\n", describe_progress(done)));
}

void migrate_back(const store::Home& home, const server::Settings& settings, const Path& folder) {
    const store::Home target{folder, folder};
    if (folder == home.state) throw Error("--back needs a new folder, and not the state folder itself");
    const store::Storage from = server::open_storage_alone(home, settings.storage);
    const os::Fd claim = server::claim_state(target);
    const Path key = settings.secret_key_file.empty() ? home.secret_key() : settings.secret_key_file;
    const std::string key_text = value_or_throw(os::read_file(key));
    if (os::read_file(target.secret_key()).value_or(key_text) != key_text)
        throw Error("{} has another server's secret key; give --back a new folder", folder.string());
    os::replace_file(target.secret_key(), key_text);
    os::flush_to_disk(value_or_throw(os::open_to_read(target.secret_key())).get(), "the secret key");
    copy_state(from, store::Storage(target));
    print(fmt::format("Start the server with CIORCH_HOME={}, and without 'database' and 'bucket'.\n", folder.string()));
}

}  // namespace

void migrate(const MigrateOptions& options) {
    os::require_linux("a migration");
    const store::Home home = store::Home::locate();
    const server::Settings settings = read_server_config(options.config_file).server;
    if (!settings.storage.is_external())
        throw Error("name a 'database' or a 'bucket' in the file of --config, or set CIORCH_DATABASE");
    const bool is_back = !options.back.empty();
    if (!is_back && !os::exists(home.database()) && !os::exists(home.registry()))
        throw Error("{} holds nothing to migrate; is CIORCH_HOME right?", home.state.string());
    const os::Fd claim = server::claim_state(home);
    if (is_back) {
        migrate_back(home, settings, os::weakly_canonical(os::absolute(options.back)));
        return;
    }
    const store::Storage from(home);
    copy_state(from, server::open_storage_alone(home, settings.storage));
    print(fmt::format("The data is in {}. Start the server with these settings; any other server needs a copy of {}.\n",
                      settings.storage.describe(),
                      (settings.secret_key_file.empty() ? home.secret_key() : settings.secret_key_file).string()));
}

}  // namespace ciorch::cli
