#include "command_files.hpp"

#include "ciorch/base/encoding.hpp"

namespace ciorch::runner {
namespace {

constexpr std::size_t largest_summary = std::size_t{1} << 20U;
constexpr std::size_t largest_artifacts_file = std::size_t{1} << 20U;
constexpr std::size_t largest_file = std::size_t{50} << 20U;

std::string take_block(std::string_view& text, std::string_view name, std::string_view delimiter) {
    const char* begin = text.data();
    const char* end = begin;
    while (!text.empty()) {
        const std::string_view line = take_line(text);
        if (line == delimiter) return {begin, end};
        end = line.data() + line.size();
    }
    throw Error("the value of '{}' does not end in a line with its delimiter, '{}'", name, delimiter);
}

}  // namespace

void parse_pairs(std::string_view text, workflow::Pairs& pairs) {
    while (!text.empty()) {
        const std::string_view line = take_line(text);
        if (line.empty()) continue;
        const auto equals = line.find('=');
        const auto arrows = line.find("<<");
        if (equals == arrows || std::min(equals, arrows) == 0 || (arrows < equals && arrows + 2 == line.size())) {
            throw Error("'{}' is neither name=value nor name<<DELIMITER", line);
        }
        const std::string_view name = line.substr(0, std::min(equals, arrows));
        pairs.emplace_back(name, equals < arrows ? std::string(line.substr(equals + 1))
                                                 : take_block(text, name, line.substr(arrows + 2)));
    }
}

void CommandFiles::create(const ArtifactSubjects& subjects) {
    for (const std::string_view name : names)
        files_.make(path(name), name == "artifacts_list" ? subjects.to_json() : "");
}

void CommandFiles::collect(Effects& effects, ArtifactSubjects& subjects, StepLog& log) {
    for (const std::string_view name : names) {
        const std::string file = path(name);
        if (name != "artifacts_list") read(name, os::size_of(file), effects, subjects, log);
        files_.release(file);
    }
}

void CommandFiles::read(std::string_view name, std::uint64_t size, Effects& effects, ArtifactSubjects& subjects,
                        StepLog& log) const {
    if (size == 0) return;
    if (name == "step_summary" && size > largest_summary) {
        log.error("the step's summary is dropped: it is larger than the limit of " + format_size(largest_summary));
        return;
    }
    try {
        const std::size_t limit = name == "artifacts" ? largest_artifacts_file : largest_file;
        if (size > limit) throw Error("it is larger than the limit of {}", format_size(limit));
        std::string text = value_or_throw(os::read_file(path(name), largest_file));
        if (text.starts_with("\xEF\xBB\xBF") || text.starts_with("\xFF\xFE")) text = decode_text_file(text);
        if (name == "step_summary") {
            effects.summary = std::move(text);
        } else if (name == "path") {
            for (auto& line : nonblank_lines(text)) effects.paths.push_back(std::move(line));
        } else if (name == "artifacts") {
            subjects.declare(text);
        } else if (name == "env") {
            parse_pairs(text, effects.env);
        } else {
            parse_pairs(text, name == "state" ? effects.state : effects.outputs);
        }
    } catch (const Error& error) {
        log.error(effects.last_error = fmt::format("cannot read $GITHUB_{}: {}", fold_case(name), error.what()));
        effects.failed = true;
    }
}

}  // namespace ciorch::runner
