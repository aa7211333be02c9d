#include "repository_choice.hpp"

#include <algorithm>

#include "ciorch/git/working_tree.hpp"

namespace ciorch::cli {

RepositoryChoice choose_repository(const std::string& given) {
    const bool may_be_name = std::ranges::count(given, '/') == 1 && !given.starts_with('.') &&
                             !given.starts_with('/') && !given.ends_with('/');
    if (given.empty() || (may_be_name && !os::exists(Path(given) / ".git"))) return {given};
    if (!os::is_folder(given)) throw Error("--repo: '{}' is neither of the form OWNER/NAME nor a folder", given);
    const auto tree = git::WorkingTree::find(os::canonical(given));
    return {tree.repository_name(), tree.root};
}

}  // namespace ciorch::cli
