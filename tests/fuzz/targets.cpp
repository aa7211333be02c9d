#include "targets.hpp"

#include <algorithm>
#include <cstdlib>

namespace ciorch::fuzz {

void require(bool holds, std::string_view property) {
    if (holds) return;
    fmt::print(stderr, "This does not hold: {}\n", property);
    std::abort();
}

std::vector<std::string_view> in_pieces(std::string_view text, std::string_view sizes) {
    // A long text still has about a thousand pieces at most.
    const std::size_t least = 1 + (text.size() / 1024);
    std::vector<std::string_view> pieces;
    while (!text.empty()) {
        const std::size_t more = sizes.empty() ? 0 : static_cast<unsigned char>(sizes[pieces.size() % sizes.size()]);
        pieces.push_back(text.substr(0, least + (more % 32)));
        text.remove_prefix(pieces.back().size());
    }
    return pieces;
}

}  // namespace ciorch::fuzz
