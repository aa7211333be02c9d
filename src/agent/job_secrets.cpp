#include "job_secrets.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::agent {
namespace {

/// A shorter one, such as a version number, would be found in most names.
constexpr std::size_t shortest_secret_in_names = 4;
constexpr std::string_view stand_in_start = "masked-";
/// Enough to tell a secret from the one that replaces it, and too few to confirm a guess at a strong one.
constexpr std::size_t stand_in_digits = 6;

/// The parts of the assignment that anyone who can see the run can read.
std::string public_text_of(const protocol::Assignment& assignment) {
    const expr::Value& contexts = assignment.contexts;
    return json::dump(
        Json::array({json::encode(*assignment.body), json::encode(assignment.labels), contexts["matrix"].json(),
                     contexts["github"]["repository"].json(), contexts["github"]["ref"].json()}));
}

void add_lines(runner::Masker& masker, const Strings& secrets, std::size_t shortest, std::string_view public_text) {
    for (const auto& line : nonblank_lines(join(secrets, "\n"))) {
        if (line.size() >= shortest && !public_text.contains(line)) masker.add(line);
    }
}

}  // namespace

void JobSecrets::add(std::string_view value) {
    if (!added_.add(value)) throw Error("the job masks more than the limit of {}", format_size(most_added_bytes));
    if (written_file_.empty()) return;
    os::make_folders(written_file_.parent_path());
    os::append_to_file(written_file_, net::percent_encode(value) + "\n");
}

Strings JobSecrets::added() const {
    if (read_file_.empty() || !os::exists(read_file_)) return added_.all();
    return map_items(nonblank_lines(value_or_throw(os::read_file(read_file_))), net::percent_decode);
}

Strings JobSecrets::all() const {
    Strings secrets = added();
    append(secrets, assignment_.masks);
    return secrets;
}

std::string JobSecrets::mask(std::string_view text) const {
    return text.empty() ? std::string() : full_masker().mask(text);
}

runner::Masker JobSecrets::full_masker() const {
    runner::Masker masker;
    for (const auto& secret : all()) masker.add(secret);
    return masker;
}

runner::Masker JobSecrets::cautious_masker(std::size_t shortest) const {
    runner::Masker masker;
    if (const Strings secrets = all(); !secrets.empty())
        add_lines(masker, secrets, shortest, public_text_of(assignment_));
    return masker;
}

std::optional<std::string> JobSecrets::masked_name(std::string_view name) const {
    runner::Masker masker;
    if (!assignment_.masks.empty())
        add_lines(masker, assignment_.masks, shortest_secret_in_names, public_text_of(assignment_));
    // A step has asked to mask these, so they count even where the workflow spells them out.
    add_lines(masker, added(), shortest_secret_in_names, "");
    std::string masked = masker.replace(
        name, [](std::string_view) { return std::string(stand_in_start) + os::random_hex(stand_in_digits / 2); });
    return masked == name ? std::nullopt : std::optional(std::move(masked));
}

std::string JobSecrets::stand_in(std::string_view secret) const {
    const std::string& repository = assignment_.contexts["github"]["repository"].string();
    return std::string(stand_in_start) +
           sha256_hex(fmt::format("{}\n{}", repository, secret)).substr(0, stand_in_digits);
}

std::string JobSecrets::hide_in_name(std::string_view name) const {
    return cautious_masker(shortest_secret_in_names).replace(name, [&](std::string_view secret) {
        return stand_in(secret);
    });
}

std::string JobSecrets::reveal_in_name(std::string_view name) const {
    std::string revealed(name);
    if (!is_hidden_in(name)) return revealed;
    const runner::Masker masker = full_masker();
    for (const std::string& form : masker.patterns()) revealed = replace_all(revealed, stand_in(form), form);
    return revealed;
}

bool JobSecrets::is_hidden_in(std::string_view name) {
    for (auto at = name.find(stand_in_start); at != std::string_view::npos; at = name.find(stand_in_start, at + 1)) {
        const std::string_view digits = name.substr(at + stand_in_start.size(), stand_in_digits);
        if (digits.size() == stand_in_digits && digits.find_first_not_of("0123456789abcdef") == std::string_view::npos)
            return true;
    }
    return false;
}

std::string JobSecrets::hide_reversibly(std::string_view text) const {
    std::string hidden = hide_in_name(text);
    if (reveal_in_name(hidden) != text || file_masker().occurs_in(hidden))
        throw Error("it holds a secret in a form that cannot be removed");
    return hidden;
}

bool holds_secret(int file, const runner::Masker& masker) {
    std::string pending;
    bool is_found = false;
    os::read_pieces(file,
                    [&](std::string_view piece) { is_found = is_found || masker.occurs_in_part(pending += piece); });
    return is_found;
}

}  // namespace ciorch::agent
