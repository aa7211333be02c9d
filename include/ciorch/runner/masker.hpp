#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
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
    const std::set<std::string, std::less<>>& patterns() const { return patterns_; }

    /// These two take whole lines, and so also find base64 that a line end has cut.
    bool occurs_in(std::string_view text) const { return !find_in_lines(text).empty(); }
    std::string mask(std::string_view text) const;

    using StandIn = std::function<std::string(std::string_view)>;
    /// Replaces each occurrence of the patterns with what `stand_in` makes of it.
    std::string replace(std::string_view text, const StandIn& stand_in) const {
        return splice(text, find(text), stand_in);
    }

    /// For a long line that comes in parts. Returns the masked start of `pending` and removes it from there, leaving
    /// what may yet become part of a secret unless this is the `last` part. `covered` starts at 0 and belongs to the
    /// line.
    std::string mask_part(std::string& pending, std::size_t& covered, bool last) const;
    /// Whether mask_part() would mask something in `pending`, which is left with the end that a later part may
    /// complete.
    bool occurs_in_part(std::string& pending) const;

private:
    struct Span {
        std::size_t begin;
        std::size_t end;
    };

    void add_pattern(std::string_view pattern);
    void add_base64(std::string_view secret);
    void index() const;
    static std::string splice(std::string_view text, const std::vector<Span>& spans, const StandIn& stand_in);
    /// These three give spans that are in order, and apart from each other.
    static std::vector<Span> merge(std::vector<Span> spans);
    std::vector<Span> find(std::string_view text) const;
    std::vector<Span> find_in_lines(std::string_view text) const;

    std::set<std::string, std::less<>> patterns_;
    std::size_t longest_ = 0;
    /// The starts and ends of base64 forms, too short to count anywhere but beside the line end of wrapped base64.
    std::set<std::string, std::less<>> heads_;
    std::set<std::string, std::less<>> tails_;

    // Wu and Manber's search: the last two bytes of a window say how far it can move. Built on first use.
    mutable std::size_t window_ = 0;
    mutable std::vector<std::uint8_t> shifts_;
    mutable std::unordered_multimap<std::uint16_t, std::string_view> candidates_;
    mutable std::bitset<256> single_bytes_;
};

}  // namespace ciorch::runner
