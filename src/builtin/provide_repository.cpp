#include "ciorch/builtin/actions.hpp"
#include "ciorch/os/trees.hpp"

#include "console.hpp"
#include "obtain_checkout.hpp"

namespace ciorch::builtin {
namespace {

/// Each job gets a copy, since actions write in their own folders.
void copy_files(const Path& from, const Path& to) {
    os::copy_tree(from, to, {.except = ".git"});
}

}  // namespace

void provide_repository(const Invocation& call) {
    const std::string repository = call.input("repository");
    const Path folder = call.inputs["folder"].string();
    os::remove_tree(folder);
    if (repository.empty()) {
        const auto snapshot = git::Snapshot::open(call.storage.source());
        obtain_checkout(call, {.folder = folder, .snapshot = snapshot, .commit = snapshot.commit});
    } else if (const auto substitute = call.storage.substitute(repository)) {
        copy_files(*substitute, folder);
        info(fmt::format("Using the folder of --action for {}", repository));
    } else {
        const protocol::Fetched fetched = call.storage.fetch(repository, call.input("ref"));
        if (!fetched.warning.empty()) warn(fetched.warning);
        copy_files(fetched.folder, folder);
        info(fmt::format("Using {}@{} at {}", repository, call.input("ref"), fetched.commit));
    }
}

}  // namespace ciorch::builtin
