#include "answers.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <optional>

#include "ciorch/expr/json.hpp"

#include "http_message.hpp"

namespace ciorch::forge {
namespace {

using Seconds = std::int64_t;

/// No forge counts requests over a longer time, so more is a mistake.
constexpr Seconds longest_pause = 3600;
/// What GitHub asks for when it names no time.
constexpr Seconds usual_pause = 60;

std::optional<Seconds> read_seconds(const std::string& text) {
    const auto count = parse_count(text);
    if (!count) return std::nullopt;
    return static_cast<Seconds>(std::min<std::uint64_t>(*count, INT64_MAX / 2));
}

std::optional<Seconds> read_http_date(const std::string& text) {
    const auto time = parse_utc_time(text, "%a, %d %b %Y %H:%M:%S GMT");
    return time ? std::optional<Seconds>(*time / 1000) : std::nullopt;
}

std::optional<Seconds> retry_after(const StringMap& headers, Seconds now) {
    const std::string text = value_of(headers, "RETRY-AFTER");
    if (const auto date = read_http_date(text)) return *date - now;
    return read_seconds(text);
}

/// Empty while requests are left.
std::optional<Seconds> time_to_reset(const StringMap& headers, Seconds now) {
    if (first_header(headers, {"X-RATELIMIT-REMAINING", "RATELIMIT-REMAINING"}) != "0") return std::nullopt;
    const auto reset = read_seconds(first_header(headers, {"X-RATELIMIT-RESET", "RATELIMIT-RESET"}));
    if (!reset) return usual_pause;
    // Forges send a Unix time, and some proxies a number of seconds.
    constexpr Seconds earliest_moment = 1'000'000'000;
    return *reset < earliest_moment ? *reset : *reset - now;
}

bool is_rate_limit(const net::Answer& answer) {
    return answer.status == 429 || (answer.status == 403 && fold_case(answer.body).contains("RATE LIMIT"));
}

/// GitLab answers a status that changes nothing with an error. Only one that has not ended can be changed at all.
bool is_in_state_already(State state, const net::Answer& answer) {
    return state == State::pending && answer.status == 400 && answer.body.contains("Cannot transition status");
}

/// A 404 is also how the forges hide a repository from a token.
bool is_unknown_commit(Kind kind, const net::Answer& answer) {
    return kind == Kind::gitlab && answer.status == 404 && fold_case(answer.body).contains("COMMIT NOT FOUND");
}

}  // namespace

std::string error_message(const net::Answer& answer) {
    const expr::Value body = expr::parse_json(answer.body).value_or(expr::Value());
    std::string message = fmt::format("HTTP {}", answer.status);
    for (const char* key : {"message", "error", "error_description", "errors"}) {
        const expr::Value& words = body[key];
        if (words.truthy()) message += ": " + (words.is_string() ? words.string() : expr::to_json(words));
    }
    if (answer.ok()) message += ": this is not an answer of the forge's API";
    if (const std::string location = value_of(answer.headers, "LOCATION"); answer.status / 100 == 3) {
        message += ": moved to " + location;
    }
    return printable(message);
}

bool has_next_page(const net::Answer& answer) {
    return value_of(answer.headers, "LINK").contains("rel=\"next\"") ||
           !value_of(answer.headers, "X-NEXT-PAGE").empty();
}

Duration pause_of(const net::Answer& answer, Timestamp now) {
    // The forge's clock may differ from ours.
    const Seconds sent = read_http_date(value_of(answer.headers, "DATE")).value_or(now / 1000);
    auto pause = std::max(retry_after(answer.headers, sent), time_to_reset(answer.headers, sent));
    if (!pause && is_rate_limit(answer)) pause = usual_pause;
    return std::chrono::seconds(pause ? std::clamp<Seconds>(*pause, 1, longest_pause) : 0);
}

std::optional<std::string> moved_to(const net::Answer& answer, std::string_view api_url) {
    if (answer.status / 100 != 3) return std::nullopt;
    std::string location = value_of(answer.headers, "LOCATION");
    if (location.starts_with('/')) location.insert(0, api_url.substr(0, api_url.find('/', api_url.find("://") + 3)));
    if (!location.starts_with(api_url) || location[api_url.size()] != '/') return std::nullopt;
    return location.substr(api_url.size());
}

bool is_name_used_up(const net::Answer& answer) {
    return answer.status == 422 && answer.body.contains("maximum number of statuses");
}

bool is_forbidden(const net::Answer& answer) {
    return (answer.status == 403 || answer.status == 404) && !is_rate_limit(answer);
}

Posted::Outcome outcome_of(Kind kind, State state, const net::Answer& answer) {
    using enum Posted::Outcome;
    // A forge answers with the status that it created. A proxy's sign-in page has the code 200 too.
    if (answer.ok()) return answer.status == 201 || expr::parse_json(answer.body) ? done : try_later;
    if (kind == Kind::gitlab && is_in_state_already(state, answer)) return done;
    if (is_unknown_commit(kind, answer)) return refused;
    // GitLab gives 405 for a project that has moved.
    constexpr std::array<unsigned, 8> temporary{401, 403, 404, 405, 407, 408, 409, 429};
    return answer.status / 100 == 4 && std::ranges::count(temporary, answer.status) == 0 ? refused : try_later;
}

}  // namespace ciorch::forge
