#include "ciorch/coordinator/restoration.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/git/relocation.hpp"
#include "ciorch/store/store.hpp"

#include "run_files.hpp"

namespace ciorch::coordinator {

void settle_copied_state(const store::Home& copy, const Path& from, const Path& to) {
    const git::Relocation relocation{from, to};
    relocation.apply_to_snapshots(copy.sources());
    store::Store store(copy);
    store.for_each_run([&](store::RunRecord& run) {
        if (run.status != Status::completed)
            store.abandon(run, Conclusion::cancelled, "it was in progress when the backup was made", timestamp_now());
        auto request = stored_request(store, run.id);
        const std::string source = relocation.of(request.grant.source);
        if (source == std::exchange(request.grant.source, source)) return;
        store.replace_request(run.id, json::encode(request));
        if (os::exists(copy.run(run.id))) write_grant(copy.run(run.id), request.grant);
    });
}

}  // namespace ciorch::coordinator
