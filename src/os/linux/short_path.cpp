#include "ciorch/os/short_path.hpp"

#include <cerrno>

#include <fcntl.h>

namespace ciorch::os {

ShortPath::ShortPath(const Path& path)
    : folder_(open((Path(".") / path).parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    if (!folder_) throw_system_error(errno, "cannot use the socket " + path.string());
    text_ = fmt::format("/proc/self/fd/{}/{}", folder_.get(), path.filename().native());
}

}  // namespace ciorch::os
