#include "ciorch/builtin/actions.hpp"
#include "ciorch/git/checkout.hpp"

#include "console.hpp"

namespace ciorch::builtin {
namespace {

/// Each job gets a copy, since actions write in their own folders.
void copy_files(const Path& from, const Path& to) {
    using std::filesystem::copy_options;
    if (!os::is_folder(from)) throw Error("{} is not a folder", from.string());
    if (os::is_within(to, from))
        throw Error("{} holds ciorch's own state, and cannot be copied into it", from.string());
    os::make_folders(to);
    for (const Path& entry : os::list_folder(from)) {
        if (entry.filename() != ".git")
            std::filesystem::copy(entry, to / entry.filename(), copy_options::recursive | copy_options::copy_symlinks);
    }
}

}  // namespace

void provide_repository(const Invocation& call) {
    const std::string repository = call.input("repository");
    const Path folder = call.inputs["folder"].string();
    os::remove_tree(folder);
    if (repository.empty()) {
        const auto snapshot = git::Snapshot::open(call.supplies.source());
        git::check_out(git::Git(call.temp, call.env),
                       {.folder = folder, .snapshot = snapshot, .commit = snapshot.commit},
                       [](const std::string& text) { warn(text); });
    } else if (const auto substitute = call.supplies.substitute(repository)) {
        copy_files(*substitute, folder);
        info(fmt::format("Using {} for {}", substitute->string(), repository));
    } else {
        const protocol::Fetched fetched = call.supplies.fetch(repository, call.input("ref"));
        if (!fetched.warning.empty()) warn(fetched.warning);
        copy_files(fetched.folder, folder);
        info(fmt::format("Using {}@{} at {}", repository, call.input("ref"), fetched.commit));
    }
}

}  // namespace ciorch::builtin
