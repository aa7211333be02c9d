#include "ciorch/coordinator/restoration.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/coordinator/launch.hpp"
#include "ciorch/coordinator/run_notes.hpp"
#include "ciorch/git/relocation.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::coordinator {

void settle_copied_state(const store::Home& copy, const Path& from, const Path& to) {
    const git::Relocation relocation{from, to};
    relocation.apply_to_snapshots(copy.sources());
    const auto opened = store::open_run_store(copy);
    store::RunStore& store = *opened;
    store.for_each_run([&](store::RunRecord& run) {
        if (run.status != Status::completed)
            store.abandon(run, Conclusion::cancelled, "it was in progress when the backup was made",
                          store.clock().now());
        auto request = stored_request(store, run.id);
        const std::string source = relocation.of(request.grant.source);
        if (source == std::exchange(request.grant.source, source)) return;
        store.replace_request(run.id, json::encode(request));
        if (store.blobs().find(store::run_key(run.id))) RunNotes(store.blobs(), run.id).write_grant(request.grant);
    });
}

}  // namespace ciorch::coordinator
