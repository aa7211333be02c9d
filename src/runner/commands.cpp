#include "commands.hpp"

#include <algorithm>
#include <limits>

namespace ciorch::runner {
namespace {

using Escapes = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string unescape(std::string_view text, Escapes escapes) {
    std::string plain(text);
    if (!plain.contains('%')) return plain;
    for (const auto& [escape, character] : escapes) plain = replace_all(plain, escape, character);
    for (const auto& [escape, character] : Escapes{{"%0D", "\r"}, {"%0A", "\n"}, {"%25", "%"}})
        plain = replace_all(plain, escape, character);
    return plain;
}

std::string_view without_indent(std::string_view line) {
    return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

std::optional<int> number_of(const expr::Value& property) {
    const auto count = parse_count(trim(property.string()));
    return count && *count <= std::numeric_limits<int>::max() ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

}  // namespace

bool Commands::is_command(std::string_view line_start) {
    const std::string_view text = without_indent(line_start);
    return text.starts_with("::") || text.starts_with("##[");
}

std::size_t Commands::skip_plain(std::string_view lines) const {
    std::size_t start = 0;
    while (matchers_.empty() && start < lines.size()) {
        const char first = lines[start];
        if ((first == ':' || first == '#' || first == ' ' || first == '\t') && is_command(lines.substr(start))) break;
        start = lines.find('\n', start) + 1;
    }
    return start;
}

std::optional<Commands::Command> Commands::parse(std::string_view line) {
    if (!is_command(line)) return std::nullopt;
    line = without_indent(line);
    const bool is_old_form = line.starts_with('#');
    line.remove_prefix(is_old_form ? 3 : 2);
    const std::string_view closer = is_old_form ? "]" : "::";
    const auto close = line.find(closer);
    if (close == std::string_view::npos) return std::nullopt;

    const Escapes old_escapes{{"%3B", ";"}, {"%5D", "]"}};
    const Escapes property_escapes{{"%3A", ":"}, {"%2C", ","}};
    const std::string_view head = line.substr(0, close);
    const auto space = std::min(head.find(' '), head.size());
    expr::Object properties;
    for (const auto& pair : split(trim(head.substr(space)), is_old_form ? ';' : ',')) {
        const auto equals = pair.find('=');
        if (equals == std::string::npos) continue;
        properties.set(trim(pair.substr(0, equals)),
                       unescape(pair.substr(equals + 1), is_old_form ? old_escapes : property_escapes));
    }
    return Command{fold_case(head.substr(0, space)), std::move(properties),
                   unescape(line.substr(close + closer.size()), is_old_form ? old_escapes : Escapes())};
}

bool Commands::consume(std::string_view line) {
    if (const auto command = parse(line); command && resume_token_.empty()) {
        try {
            if (execute(*command)) {
                if (echoes_ && command->name != "ADD-MASK") log_->line(line);
                return true;
            }
        } catch (const Error& error) {
            log_->error(effects_.last_error = error.what());
            effects_.failed = true;
            return true;
        }
    } else if (command && command->name == resume_token_) {
        resume_token_.clear();
        return true;
    }
    auto problem = matchers_.match(line);
    if (!problem) return false;
    log_->annotate(std::move(*problem), line);
    return true;
}

bool Commands::execute(const Command& command) {
    const auto& [name, properties, data] = command;
    if (name == "ADD-MASK") {
        if (trim(data).empty()) log_->warning("add-mask was given nothing to mask");
        log_->add_secret(data);
    } else if (name == "ERROR" || name == "WARNING" || name == "NOTICE") {
        annotate(command);
    } else if (name == "DEBUG") {
        log_->debug(data);
    } else if (name == "GROUP" || name == "ENDGROUP") {
        log_->line((name == "GROUP" ? "##[group]" : "##[endgroup]") + data);
    } else if (name == "ECHO") {
        const std::string value = fold_case(trim(data));
        if (value != "ON" && value != "OFF") throw Error("the echo command takes 'on' or 'off', not '{}'", data);
        echoes_ = value == "ON";
    } else if (name == "STOP-COMMANDS") {
        stop_until(data);
    } else if (name == "ADD-MATCHER") {
        matchers_.add(data);
    } else if (name == "REMOVE-MATCHER" && properties["owner"].truthy()) {
        matchers_.remove(properties["owner"].string());
    } else if (name == "REMOVE-MATCHER") {
        matchers_.remove_those_of(data);
    } else {
        return change_effects(command);
    }
    return true;
}

bool Commands::change_effects(const Command& command) {
    const auto& [name, properties, data] = command;
    if ((name == "SET-ENV" || name == "ADD-PATH") && !allows_unsecure_) {
        throw Error(
            "the set-env and add-path commands are disabled; write to $GITHUB_ENV or $GITHUB_PATH, or set "
            "ACTIONS_ALLOW_UNSECURE_COMMANDS to true");
    }
    if (name == "ADD-PATH") {
        effects_.paths.push_back(data);
        return true;
    }
    for (auto [known, pairs] :
         {std::pair{"SET-OUTPUT", &effects_.outputs}, {"SAVE-STATE", &effects_.state}, {"SET-ENV", &effects_.env}}) {
        if (name != known) continue;
        if (properties["name"].string().empty()) throw Error("set-output, save-state and set-env need a 'name'");
        pairs->emplace_back(properties["name"].string(), data);
        return true;
    }
    return false;
}

void Commands::annotate(const Command& command) {
    const auto& [name, properties, data] = command;
    if (name == "ERROR") effects_.last_error = data;
    if (name == "ERROR" && keeps_errors_) return;
    std::string level = name;
    std::ranges::transform(level, level.begin(), [](char letter) { return static_cast<char>(letter - 'A' + 'a'); });
    log_->annotate({std::move(level), data, properties["title"].string(),
                    matchers_.paths().shorten(properties["file"].string()), number_of(properties["line"]),
                    number_of(properties["endLine"]), number_of(properties["col"]),
                    number_of(properties["endColumn"])});
}

void Commands::stop_until(const std::string& token) {
    constexpr std::size_t longest_unmasked = 6;
    if (token.empty() || equals_ignoring_case(token, "pause-logging"))
        throw Error("stop-commands needs a token that cannot be guessed");
    if (token.size() > longest_unmasked) log_->masker().add(token);
    resume_token_ = fold_case(token);
}

}  // namespace ciorch::runner
