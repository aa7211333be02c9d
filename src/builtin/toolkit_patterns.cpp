#include "toolkit_patterns.hpp"

#include "ciorch/base/error.hpp"

namespace ciorch::builtin {

void check_file_patterns(const Strings& patterns) {
    for (const std::string& line : nonblank_lines(join(patterns, "\n"))) {
        if (line.starts_with('#')) continue;
        const std::string path = line.substr(std::min(line.find_first_not_of("! \t"), line.size())) + "/";
        if (path.starts_with("../") || path.contains("/../") || path.contains("/./"))
            throw Error("as on GitHub, the pattern '{}' cannot hold '..', or '.' after its start; give the whole path",
                        line);
    }
}

}  // namespace ciorch::builtin
