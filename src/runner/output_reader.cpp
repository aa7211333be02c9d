#include "output_reader.hpp"

namespace ciorch::runner {
namespace {

constexpr std::size_t longest_held_line = std::size_t{64} << 10U;
constexpr std::size_t longest_command = std::size_t{4} << 20U;

}  // namespace

void OutputReader::feed(std::string_view bytes) {
    if (bytes.empty()) return;
    const bool continues_return = std::exchange(after_return_, bytes.ends_with('\r'));
    if (continues_return && bytes.starts_with('\n')) bytes.remove_prefix(1);
    if (bytes.contains('\r')) {
        feed_normalised(replace_all(replace_all(bytes, "\r\n", "\n"), "\r", "\n"));
    } else {
        feed_normalised(bytes);
    }
}

void OutputReader::finish() {
    if (!held_.empty() || in_parts_ || discards_) end_held_line();
}

void OutputReader::feed_normalised(std::string_view text) {
    if (const auto first = text.find('\n'); first != std::string_view::npos) {
        hold(text.substr(0, first));
        end_held_line();
        const auto last = text.rfind('\n');
        take_lines(text.substr(first + 1, last - first));
        text.remove_prefix(last + 1);
    }
    hold(text);
}

void OutputReader::hold(std::string_view part) {
    if (discards_) return;
    held_ += part;
    if (held_.size() <= longest_held_line) return;
    StepLog& log = commands_->log();
    if (in_parts_ || !Commands::is_command(held_)) {
        in_parts_ = true;
        log.write_masked(log.masker().mask_part(held_, covered_, false), this);
    } else if (held_.size() > longest_command) {
        log.error(commands_->effects().last_error =
                      "a workflow command is longer than the limit of " + format_size(longest_command));
        commands_->effects().failed = discards_ = true;
    }
}

void OutputReader::end_held_line() {
    if (in_parts_) {
        StepLog& log = commands_->log();
        log.write_masked(log.masker().mask_part(held_, covered_, true) + "\n", this);
    } else if (!discards_) {
        take_lines(held_ += '\n');
    }
    held_.clear();
    covered_ = 0;
    in_parts_ = discards_ = false;
}

void OutputReader::take_lines(std::string_view lines) {
    while (!lines.empty()) {
        const std::size_t start = commands_->skip_plain(lines);
        pass_on(lines.substr(0, start));
        if (start == lines.size()) return;
        const std::string_view line = lines.substr(start, lines.find('\n', start) + 1 - start);
        if (!commands_->consume(line.substr(0, line.size() - 1))) pass_on(line);
        lines.remove_prefix(start + line.size());
    }
}

void OutputReader::pass_on(std::string_view lines) {
    StepLog& log = commands_->log();
    if (log.masker().occurs_in(lines)) {
        log.write_masked(log.masker().mask(lines), this);
    } else {
        log.write_masked(lines, this);
    }
}

}  // namespace ciorch::runner
