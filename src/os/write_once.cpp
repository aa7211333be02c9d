#include "ciorch/os/write_once.hpp"

namespace ciorch::os {

std::string read_or_write_once(const Path& file, const std::function<std::string()>& make) {
    if (!os::exists(file)) {
        const Fd draft = make_unnamed_file(file.parent_path());
        write_all(draft.get(), make(), file.native());
        flush_to_disk(draft.get(), file.native());
        publish_file(draft.get(), file);
    }
    return value_or_throw(read_file(file));
}

}  // namespace ciorch::os
