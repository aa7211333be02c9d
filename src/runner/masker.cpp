#include "ciorch/runner/masker.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/json.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/net/http.hpp"

namespace ciorch::runner {
namespace {

constexpr std::string_view stars = "***";
/// An encoded piece shorter than this would match ordinary text.
constexpr std::size_t shortest_piece = 4;
/// A line end may cut base64 anywhere, so slices of it are masked too. Those of a very long line would slow the search.
constexpr std::size_t slice_size = 12;
constexpr std::size_t longest_sliced = 1024;
/// Of what is less than a slice. It stands for two bytes.
constexpr std::size_t shortest_beside_cut = 3;
/// Tools wrap base64 at 60 characters or more.
constexpr std::size_t shortest_wrapped_line = 32;
constexpr std::size_t widest_window = 64;

std::uint16_t pair_ending_at(std::string_view text, std::size_t last) {
    return static_cast<std::uint16_t>((static_cast<unsigned char>(text[last - 1]) << 8U) |
                                      static_cast<unsigned char>(text[last]));
}

bool is_base64_character(unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '/' || c == '=';
}

/// The secret alone, also with the line end that `echo` adds, and as `base64` and `openssl` wrap it.
Strings whole_base64_forms(std::string_view secret) {
    Strings forms;
    for (const std::string& whole : {base64(secret), base64(std::string(secret) + "\n")}) {
        forms.push_back(whole);
        for (const std::size_t width : {64, 76}) {
            for (std::size_t at = 0; whole.size() > width && at < whole.size(); at += width)
                forms.push_back(whole.substr(at, width));
        }
    }
    return forms;
}

/// The characters that the secret alone decides, for each place at which it can start in a longer text.
Strings inner_base64_forms(std::string_view secret) {
    Strings forms;
    for (std::size_t lead = 0; lead < 3; ++lead) {
        const std::size_t first = ((lead * 4) + 2) / 3;
        const std::size_t end = (lead + secret.size()) * 4 / 3;
        if (end > first) forms.push_back(base64(std::string(lead, '\0').append(secret)).substr(first, end - first));
    }
    return forms;
}

Strings escaped_forms(std::string_view secret) {
    const std::string json = expr::to_json(secret);
    // As Python writes JSON.
    const std::string ascii_json = Json(secret).dump(-1, ' ', true, Json::error_handler_t::replace);
    std::string xml(secret);
    for (const auto& [from, to] :
         {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&apos;"}}) {
        xml = replace_all(xml, from, to);
    }
    const std::string in_uri = net::percent_encode(secret);
    return {json.substr(1, json.size() - 2),
            ascii_json.substr(1, ascii_json.size() - 2),
            in_uri,
            replace_all(in_uri, "%2F", "/"),
            replace_all(in_uri, "%20", "+"),
            replace_all(secret, "'", "\\'"),
            std::move(xml),
            replace_all(secret, "\"", "\\\""),
            replace_all(secret, "'", "''"),
            replace_all(secret, "'", R"('\'')")};
}

}  // namespace

void Masker::add(std::string_view secret) {
    Strings parts = nonblank_lines(secret);
    if (parts.empty()) return;
    if (parts.front() != secret) parts.emplace_back(secret);
    for (const auto& part : parts) {
        add_pattern(part);
        for (const auto& form : escaped_forms(part)) add_pattern(form);
        add_base64(part);
    }
}

void Masker::add_base64(std::string_view secret) {
    Strings forms = whole_base64_forms(secret);
    for (const std::string& form : inner_base64_forms(secret)) {
        forms.push_back(form);
        forms.push_back(replace_all(replace_all(form, "+", "-"), "/", "_"));
        for (std::size_t at = 0; form.size() <= longest_sliced && at + slice_size <= form.size(); at += 2)
            forms.push_back(form.substr(at, slice_size));
        forms.push_back(form.substr(form.size() - std::min(slice_size, form.size())));
        for (std::size_t size = shortest_beside_cut; size <= std::min(slice_size, form.size()); ++size) {
            heads_.insert(form.substr(0, size));
            tails_.insert(form.substr(form.size() - size));
        }
    }
    for (const std::string& form : forms) {
        if (form.size() >= std::clamp(secret.size(), shortest_beside_cut, shortest_piece)) add_pattern(form);
    }
}

void Masker::add_pattern(std::string_view pattern) {
    pattern = trim(pattern);
    if (pattern.empty() || pattern.find_first_of("\r\n") != std::string_view::npos) return;
    if (patterns_.emplace(pattern).second) window_ = 0;
    longest_ = std::max(longest_, pattern.size());
}

void Masker::index() const {
    window_ = widest_window;
    for (const auto& pattern : patterns_) {
        if (pattern.size() > 1) window_ = std::min(window_, pattern.size());
    }
    shifts_.assign(std::size_t{1} << 16U, static_cast<std::uint8_t>(window_ - 1));
    candidates_.clear();
    for (const auto& pattern : patterns_) {
        if (pattern.size() == 1) {
            single_bytes_.set(static_cast<unsigned char>(pattern[0]));
            continue;
        }
        for (std::size_t last = 1; last < window_; ++last) {
            auto& shift = shifts_[pair_ending_at(pattern, last)];
            shift = std::min(shift, static_cast<std::uint8_t>(window_ - 1 - last));
        }
        candidates_.emplace(pair_ending_at(pattern, window_ - 1), pattern);
    }
}

std::vector<Masker::Span> Masker::find(std::string_view text) const {
    std::vector<Span> spans;
    if (patterns_.empty()) return spans;
    if (window_ == 0) index();
    const std::size_t window = window_;
    const std::uint8_t* shifts = shifts_.data();
    for (std::size_t last = window - 1; last < text.size();) {
        const std::uint16_t pair = pair_ending_at(text, last);
        if (shifts[pair] == window - 1) {  // apart from the next case, so that the processor can run ahead
            last += window - 1;
            continue;
        }
        if (shifts[pair] > 0) {
            last += shifts[pair];
            continue;
        }
        const std::size_t begin = ++last - window;
        for (auto [each, end] = candidates_.equal_range(pair); each != end; ++each) {
            if (text.substr(begin).starts_with(each->second)) spans.push_back({begin, begin + each->second.size()});
        }
    }
    for (std::size_t at = single_bytes_.any() ? 0 : text.size(); at < text.size(); ++at) {
        if (single_bytes_[static_cast<unsigned char>(text[at])]) spans.push_back({at, at + 1});
    }
    return merge(std::move(spans));
}

std::vector<Masker::Span> Masker::find_in_lines(std::string_view text) const {
    std::vector<Span> spans = find(text);
    for (std::string_view rest = text; !heads_.empty() && !rest.empty();) {
        const std::string_view line = trim(take_line(rest));
        if (line.size() < shortest_beside_cut) continue;
        const auto run = static_cast<std::size_t>(
            std::ranges::find_if_not(std::views::reverse(line), is_base64_character) - line.rbegin());
        const bool may_go_on = run >= shortest_wrapped_line;
        const bool may_continue = run == line.size();
        if (!may_go_on && !may_continue) continue;
        const auto begin = static_cast<std::size_t>(line.data() - text.data());
        const std::size_t end = begin + line.size();
        for (std::size_t size = shortest_beside_cut; size <= std::min(slice_size, run); ++size) {
            if (may_go_on && heads_.contains(line.substr(line.size() - size))) spans.push_back({end - size, end});
            if (may_continue && tails_.contains(line.substr(0, size))) spans.push_back({begin, begin + size});
        }
    }
    return merge(std::move(spans));
}

std::vector<Masker::Span> Masker::merge(std::vector<Span> spans) {
    std::ranges::sort(spans, {}, &Span::begin);
    std::vector<Span> merged;
    for (const Span& span : spans) {
        if (merged.empty() || span.begin > merged.back().end) merged.push_back(span);
        merged.back().end = std::max(merged.back().end, span.end);
    }
    return merged;
}

std::string Masker::mask(std::string_view text) const {
    return splice(text, find_in_lines(text), [](std::string_view) { return std::string(stars); });
}

std::string Masker::splice(std::string_view text, const std::vector<Span>& spans, const StandIn& stand_in) {
    std::string replaced;
    std::size_t done = 0;
    for (const auto& [begin, end] : spans) {
        replaced.append(text.substr(done, begin - done)).append(stand_in(text.substr(begin, end - begin)));
        done = end;
    }
    return replaced.append(text.substr(done));
}

std::string Masker::mask_part(std::string& pending, std::size_t& covered, bool last) const {
    const std::size_t cut = last ? pending.size() : pending.size() - std::min(longest_, pending.size());
    std::string masked;
    // `covered` is 1 more than the number of leading bytes that the last stars stand for, or 0 after plain text.
    bool after_stars = covered > 0;
    std::size_t done = after_stars ? covered - 1 : 0;
    for (const auto& [begin, end] : find(pending)) {
        if (begin >= cut) break;
        if (begin > done) masked.append(pending, done, begin - done);
        if (begin > done || !after_stars) masked += stars;
        after_stars = true;
        done = std::max(done, end);
    }
    if (done < cut) masked.append(pending, done, cut - done);
    covered = after_stars && done >= cut ? done - cut + 1 : 0;
    pending.erase(0, cut);
    return masked;
}

bool Masker::occurs_in_part(std::string& pending) const {
    const bool occurs = !find(pending).empty();
    pending.erase(0, pending.size() - std::min(pending.size(), longest_));
    return occurs;
}

}  // namespace ciorch::runner
