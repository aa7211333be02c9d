#include "junit_case.hpp"

#include <algorithm>
#include <initializer_list>

#include "ciorch/base/text.hpp"

#include "readable.hpp"

namespace ciorch::report {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view text, Words words) {
    return std::ranges::any_of(words, [&](auto word) { return equals_ignoring_case(text, word); });
}

std::string_view attribute_of(pugi::xml_node element, const char* name) {
    return element.attribute(name).value();
}

pugi::xml_node child_among(pugi::xml_node element, Words names) {
    return element.find_child([&](pugi::xml_node child) { return is_one_of(child.name(), names); });
}

/// Keeps the lines, and drops colours and other control characters.
std::string without_controls(std::string_view raw) {
    std::string text = as_utf8(raw);
    // XML cannot hold an escape character; these are the spellings of pytest, CTest and Catch2.
    for (const auto* escape : {"#x1B[", "[NON-XML-CHAR-0x1B][", "\\x1B["}) text = replace_all(text, escape, "\x1b[");
    std::string result;
    for (std::string_view rest = text; !rest.empty();) result += printable(take_line(rest)) + '\n';
    return std::string(trim(result));
}

std::string text_in(pugi::xml_node element) {
    std::string text;
    for (const auto child : element.children()) text += child.value();
    return without_controls(text);
}

void add_paragraph(std::string& text, std::string_view paragraph) {
    if (paragraph.empty()) return;
    if (!text.empty()) text += "\n\n";
    text += paragraph;
}

std::string output_of(pugi::xml_node element) {
    std::string output;
    for (const auto child : element.children()) {
        if (is_one_of(child.name(), {"system-out", "system-err", "stackTrace"})) add_paragraph(output, text_in(child));
    }
    return output;
}

/// The line of a test's output that most likely says what went wrong.
std::string likely_error_line(std::string_view output) {
    const Strings lines = nonblank_lines(output);
    if (lines.empty()) return {};
    const auto marked = std::ranges::find_if(lines, [](const auto& line) { return line.starts_with("E  "); });
    if (marked != lines.end()) return std::string(trim(marked->substr(1)));
    if (output.contains("Traceback (most recent call last)")) return lines.back();
    const auto found = std::ranges::find_if(lines, [](const auto& line) {
        const std::string folded = fold_case(line);
        const Words signs{"ERROR", "FAILED", "FAILURE", "FAIL", "FATAL", "ASSERTION", "EXCEPTION", "PANICKED"};
        return std::ranges::any_of(signs, [&](auto sign) { return has_word(folded, sign); });
    });
    if (found == lines.end()) return lines.back();
    const bool goes_on = found + 1 != lines.end() && (found->ends_with(':') || found->ends_with(": Failure"));
    return goes_on ? *found + ' ' + found[1] : *found;
}

/// Without the thread's number, which would make one failure look different in every cell.
std::string rust_panic(std::string_view text) {
    constexpr std::string_view start = "panicked at ";
    text.remove_prefix(text.find(start));
    text = text.substr(0, std::min(text.find("\nstack backtrace:"), text.find("\nnote: ")));
    return join(nonblank_lines(text), " ");
}

/// `reason` is an element such as `failure`, and may be null.
std::string message_of(pugi::xml_node reason, pugi::xml_node element) {
    const std::string body = text_in(reason);
    if (body.starts_with("thread '") && body.contains("panicked at ")) return rust_panic(body);
    // Catch2's message has the expression but not its values.
    for (const std::string_view heading : {"FAILED:\n", "SKIPPED\n"}) {
        if (body.starts_with(heading)) return join(nonblank_lines(body.substr(heading.size())), " ");
    }
    std::string message = join(nonblank_lines(without_controls(attribute_of(reason, "message"))), " ");
    if (!is_one_of(message, {"", "failed", "collection failure", "collection skipped"})) return message;
    for (const auto& text : {body, output_of(reason), output_of(element)}) {
        if (auto line = likely_error_line(text); !line.empty()) return line;
    }
    return message.empty() ? without_controls(attribute_of(reason, "type")) : message;
}

std::string details_of(pugi::xml_node element) {
    std::string details;
    for (const auto child : element.children()) {
        const Words reasons{"failure", "error", "skipped", "flakyFailure", "flakyError", "rerunFailure", "rerunError"};
        if (!is_one_of(child.name(), reasons)) continue;
        const std::string message = without_controls(attribute_of(child, "message"));
        const std::string body = text_in(child);
        if (!body.contains(message)) add_paragraph(details, message);
        add_paragraph(details, body);
        add_paragraph(details, output_of(child));
    }
    add_paragraph(details, output_of(element));
    return details;
}

/// CTest fails on a test that it could not start, and yet writes it as skipped.
bool could_not_start(pugi::xml_node element, std::string_view why) {
    return attribute_of(element, "status") == "notrun" && !element.attribute("result") && !why.empty() &&
           !why.starts_with("SKIP_") && why != "Disabled";
}

/// With the element that gives the reason, if there is one.
std::pair<TestOutcome, pugi::xml_node> judge_element(pugi::xml_node element) {
    const auto states = [&](Words words) {
        return is_one_of(attribute_of(element, "status"), words) || is_one_of(attribute_of(element, "result"), words);
    };
    const auto skipped = element.child("skipped");
    const auto why_skipped = attribute_of(skipped, "message");
    // Catch2 writes the failures that a test is allowed, too.
    if (why_skipped == "TEST_CASE tagged with !mayfail") return {TestOutcome::skipped, skipped};
    if (const auto failure = child_among(element, {"failure", "error"})) return {TestOutcome::failed, failure};
    if (const auto rerun = child_among(element, {"rerunFailure", "rerunError"})) return {TestOutcome::failed, rerun};
    if (states({"fail", "failed", "failure", "error", "timeout", "interrupted"}) ||
        could_not_start(element, why_skipped))
        return {TestOutcome::failed, skipped};
    if (!skipped.empty() || states({"notrun", "disabled", "skip", "skipped", "suppressed"}))
        return {TestOutcome::skipped, skipped};
    if (const auto flaky = child_among(element, {"flakyFailure", "flakyError"})) return {TestOutcome::flaky, flaky};
    return {TestOutcome::passed, {}};
}

std::string plain_name(std::string_view raw) {
    return std::string(trim(printable(as_utf8(raw))));
}

}  // namespace

TestResult read_outcome(pugi::xml_node element) {
    const auto [outcome, reason] = judge_element(element);
    if (outcome == TestOutcome::passed) return {};
    TestResult result{.outcome = outcome, .message = message_of(reason, element), .details = details_of(element)};
    if (result.message.empty() && outcome == TestOutcome::failed) result.message = "the report gives no reason";
    return result;
}

TestResult unlisted_failure(pugi::xml_node suite) {
    return {.outcome = TestOutcome::failed,
            .message = "the report counts failures or errors that none of its tests shows",
            .details = output_of(suite)};
}

std::string name_of_case(pugi::xml_node testcase, std::string_view suite) {
    std::string name = plain_name(attribute_of(testcase, "name"));
    std::string group = plain_name(testcase.attribute("classname") ? attribute_of(testcase, "classname") : suite);
    if (name.empty()) return name_outside_tests(group.empty() ? suite : group);
    // Catch2's class for tests without a fixture.
    constexpr std::string_view no_class = ".global";
    if (group.ends_with(no_class)) group.resize(group.size() - no_class.size());
    if (group.empty() || group == name) return name;
    // Only GoogleTest writes `result`, and its filters join with a dot.
    return group + (testcase.attribute("result") ? "." : "::") + name;
}

std::string name_outside_tests(std::string_view suite) {
    return std::string(trim(plain_name(suite) + " (outside any test)"));
}

}  // namespace ciorch::report
