// Each target takes any bytes, and ends the process when a property does not hold for them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ciorch/base/error.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::fuzz {

void try_commands(std::string_view input);
void try_cron(std::string_view input);
void try_expression(std::string_view input);
void try_glob(std::string_view input);
void try_masking(std::string_view input);
void try_messages(std::string_view input);
void try_tables(std::string_view input);
void try_workflow(std::string_view input);

/// Seeds for try_messages(), since no file of ours holds any.
Strings sample_messages();

void require(bool holds, std::string_view property);

/// Empty when `work` throws Error, which is how bad input is refused. Any other exception is a finding.
template <class Work>
auto unless_refused(Work work) -> std::optional<decltype(work())> {
    try {
        return work();
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// `text` in pieces whose sizes are the bytes of `sizes`, over and over. No piece is empty.
std::vector<std::string_view> in_pieces(std::string_view text, std::string_view sizes);

}  // namespace ciorch::fuzz
