#include "ciorch/builtin/actions.hpp"
#include "ciorch/os/trees.hpp"

#include "console.hpp"
#include "obtain_checkout.hpp"

namespace ciorch::builtin {

void provide_repository(const Invocation& call) {
    const std::string repository = call.input("repository");
    const Path folder = call.inputs["folder"].string();
    // Each job gets a copy, since actions write in their own folders.
    const os::CopyOptions without_git{.except = ".git"};
    os::remove_tree(folder);
    if (repository.empty()) {
        const auto snapshot = git::Snapshot::open(call.storage.source());
        obtain_checkout(call, {.folder = folder, .snapshot = snapshot, .commit = snapshot.commit});
    } else if (const auto substitute = call.storage.substitute(repository)) {
        os::copy_tree(*substitute, folder, without_git);
        info(fmt::format("Using the folder of --action for {}", repository));
    } else {
        const protocol::Fetched fetched = call.storage.fetch(repository, call.input("ref"));
        if (!fetched.warning.empty()) warn(fetched.warning);
        os::copy_tree(fetched.folder, folder, without_git);
        info(fmt::format("Using {}@{} at {}", repository, call.input("ref"), fetched.commit));
    }
}

}  // namespace ciorch::builtin
