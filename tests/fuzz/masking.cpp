// The input is two lines with a secret each, a line with the sizes of pieces, and a text.
#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/runner/masker.hpp"

#include "targets.hpp"

namespace ciorch::fuzz {
namespace {

std::string masked_in_pieces(const runner::Masker& masker, std::string_view text, std::string_view sizes) {
    std::string masked;
    std::string pending;
    std::size_t covered = 0;
    for (const std::string_view piece : in_pieces(text, sizes))
        masked += masker.mask_part(pending += piece, covered, false);
    return masked + masker.mask_part(pending, covered, true);
}

}  // namespace

void try_masking(std::string_view input) {
    const Strings secrets{std::string(take_line(input)), std::string(take_line(input))};
    const std::string_view sizes = take_line(input);
    runner::Masker masker;
    for (const std::string& secret : secrets) masker.add(secret);

    const std::string text = fmt::format("{0}{1}{0}{2}{1}", input, secrets[0], secrets[1]);
    const std::string masked = masker.mask(text);
    const std::string whole = masker.replace(text, [](std::string_view) { return "***"; });
    require(masked_in_pieces(masker, text, sizes) == whole, "how the text is split changes nothing");
    require(masker.occurs_in(input) || masker.mask(input) == input, "a text with no secret stays as it is");
    for (const std::string& line : nonblank_lines(join(secrets, "\n"))) {
        // One with a star may come about anew, beside the stars of another.
        require(line.contains('*') || !masked.contains(line), "no secret survives");
        require(line.size() < 4 || masker.occurs_in(base64(fmt::format("{}{}{}", input, line, sizes))),
                "a secret is found anywhere in base64");
    }
}

}  // namespace ciorch::fuzz
