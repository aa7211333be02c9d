#include "ciorch/base/path.hpp"

#include "ciorch/base/text.hpp"

namespace ciorch {

std::string system_spelling(const Path& path) {
    return is_windows ? replace_all(path.native(), "/", "\\") : path.native();
}

}  // namespace ciorch
