#pragma once

#include <bitset>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ciorch::runner {

/// Replaces secrets with `***`. Secrets that touch or overlap become one `***`.
class Masker {
public:
    /// Each line of `secret`, and its base64, JSON, URI, XML and quoted forms. No pattern spans a line end.
    void add(std::string_view secret);

    bool empty() const { return patterns_.empty(); }
    bool occurs_in(std::string_view text) const { return !find(text).empty(); }
    std::string mask(std::string_view text) const;

    /// For a line that comes in parts. Returns the masked start of `pending` and removes it from there, leaving what
    /// may yet become part of a secret unless this is the `last` part. `covered` starts at 0 and belongs to the line.
    std::string mask_part(std::string& pending, std::size_t& covered, bool last) const;

private:
    struct Span {
        std::size_t begin;
        std::size_t end;
    };

    void add_pattern(std::string_view pattern);
    void index() const;
    /// In order, and apart from each other.
    std::vector<Span> find(std::string_view text) const;

    std::set<std::string, std::less<>> patterns_;
    std::size_t longest_ = 0;

    // Wu and Manber's search: the last two bytes of a window say how far it can move. Built on first use.
    mutable std::size_t window_ = 0;
    mutable std::vector<std::uint8_t> shifts_;
    mutable std::unordered_multimap<std::uint16_t, std::string_view> candidates_;
    mutable std::bitset<256> single_bytes_;
};

}  // namespace ciorch::runner
