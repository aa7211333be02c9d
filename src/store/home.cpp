#include "ciorch/store/home.hpp"

#include "ciorch/os/platform.hpp"

namespace ciorch::store {

Home Home::locate() {
    if (const std::string home = os::environment_variable("CIORCH_HOME"); !home.empty()) {
        const Path folder = os::weakly_canonical(os::absolute(home));
        return {folder, folder};
    }
    const auto xdg = [](const char* variable, const char* fallback) {
        const Path given = os::environment_variable(variable);
        return os::weakly_canonical((given.is_absolute() ? given : os::home_folder() / fallback) / "ciorch");
    };
    if (is_windows) return {xdg("LOCALAPPDATA", "AppData/Local"), xdg("LOCALAPPDATA", "AppData/Local")};
    return {xdg("XDG_STATE_HOME", ".local/state"), xdg("XDG_CACHE_HOME", ".cache")};
}

void Home::create() const {
    for (const Path& folder : {state, cache}) {
        const Path mark = Home{folder}.mark();
        if (os::exists(mark)) continue;
        const os::Fd one_at_a_time = os::lock_folder(folder, os::LockMode::exclusive);
        if (os::exists(mark)) continue;
        // ciorch removes things in these.
        for (const Path& own : {runs(), sources(), transfers(), server(), mirrors(), received(), caches(), actions(),
                                work(), environments()}) {
            if (own.parent_path() == folder && os::exists(own))
                throw Error("{} was not created by ciorch; set CIORCH_HOME to a new folder", own.string());
        }
        const bool is_shared = !os::list_folder(folder).empty();
        os::write_file(mark, "");
        if (is_shared) continue;
        os::make_private(folder);
        os::write_file(folder / ".gitignore", "*\n");
    }
}

}  // namespace ciorch::store
