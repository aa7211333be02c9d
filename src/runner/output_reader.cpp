#include "output_reader.hpp"

namespace ciorch::runner {
namespace {

constexpr std::size_t longest_held_line = std::size_t{64} << 10U;
constexpr std::size_t longest_command = std::size_t{4} << 20U;

}  // namespace

void OutputReader::feed(std::string_view bytes) {
    if (bytes.empty()) return;
    if (std::exchange(after_return_, false) && bytes.starts_with('\n')) {
        close_redrawn_line();
        bytes.remove_prefix(1);
    }
    if (!bytes.contains('\r')) {
        feed_normalised(bytes);
        return;
    }
    const Strings parts = split(replace_all(bytes, "\r\n", "\n"), '\r');
    for (const std::string& part : parts) {
        feed_normalised(part);
        if (&part != &parts.back()) end_held_line('\r');
    }
    after_return_ = bytes.ends_with('\r');
}

void OutputReader::finish() {
    if (!held_.empty() || in_parts_ || discards_) end_held_line('\n');
    close_redrawn_line();
}

void OutputReader::close_redrawn_line() {
    if (std::exchange(is_redrawn_, false)) commands_->log().write_masked("\n", this);
}

void OutputReader::feed_normalised(std::string_view text) {
    if (const auto first = text.find('\n'); first != std::string_view::npos) {
        hold(text.substr(0, first));
        end_held_line('\n');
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

void OutputReader::end_held_line(char end) {
    if (in_parts_) {
        StepLog& log = commands_->log();
        log.write_masked(log.masker().mask_part(held_, covered_, true) + end, this);
        is_redrawn_ = end == '\r';
    } else if (!discards_ && !commands_->consume(held_)) {
        pass_on(held_ += end);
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
    if (lines.empty()) return;
    is_redrawn_ = lines.ends_with('\r');
    StepLog& log = commands_->log();
    if (log.masker().occurs_in(lines)) {
        log.write_masked(log.masker().mask(lines), this);
    } else {
        log.write_masked(lines, this);
    }
}

}  // namespace ciorch::runner
