// Seeded random patterns, compared with the npm packages that the original actions use.

#include <random>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/file_patterns.hpp"

#include "../../src/builtin/name_pattern.hpp"
#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

const Path patterns_script = Path(CIORCH_SOURCE_DIR) / "tests/builtin/toolkit/patterns.js";

bool has_pattern_packages() {
    return has_program("node") && has_back_end(os::exists(patterns_script.parent_path() / "node_modules/minimatch"),
                                               "npm ci in tests/builtin/toolkit");
}

std::vector<Strings> ask_original(const Project& project, const Json& question) {
    os::write_file(project.out() / "question", json::dump(question));
    project.shell(fmt::format(R"(node '{}' "$OUT/question")", patterns_script.string()));
    return json::read<std::vector<Strings>>(project.read("question"));
}

class PatternMaker {
public:
    /// From one to `most` of the pieces.
    std::string make(const Strings& pieces, std::size_t most, std::string_view separator = {}) {
        Strings chosen(1 + (random_() % most));
        for (auto& piece : chosen) piece = pieces.at(random_() % pieces.size());
        return join(chosen, separator);
    }

private:
    std::minstd_rand random_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

}  // namespace

TEST_CASE("artifact patterns match what minimatch matches") {
    if (!has_pattern_packages()) return;
    const Strings names{"a",  "b",   "ab",  "aa",  "a-1", "a-2", "a-10", "a-02", "b-1", "a-b", "a.b",
                        ".a", "a-é", "(a)", "{a}", "a,b", "1",   "A",    "a+b",  "[a]", "-",   "b-a-1"};
    const Strings pieces{"a",       "b",           "-",         "1",      ".",      "*",        "*",      "?",
                         "[ab]",    "[!a]",        "[0-9]",     "[a-]",   "{a,b}",  "{a}",      "{,-}",   "{1..2}",
                         "{a..c}",  "{02..10..8}", "{a,{b,1}}", "@(a|b)", "?(a|-)", "+([0-9])", "*(a|b)", "!(a)",
                         "!(a|b*)", "(a)",         "\\[a\\]",   "+",      ",",      "[é-ü]"};
    PatternMaker maker;
    Strings patterns{"**", "**/a", "a/**", "#a", "[[:digit:]]", "a[![:digit:]]", "!!a", "!(a|b)", "[", "{a", "@(a"};
    while (patterns.size() < 1500) patterns.push_back(maker.make({"", "", "", "!"}, 1) + maker.make(pieces, 3));
    const auto expected =
        ask_original(Project(), {{"names", json::encode(names)}, {"patterns", json::encode(patterns)}});
    for (std::size_t i = 0; i < patterns.size(); ++i) {
        builtin::NamePattern pattern(patterns[i]);
        Strings found = names;
        std::erase_if(found, [&](const auto& name) { return !pattern.matches(name); });
        INFO(patterns[i]);
        CHECK(found == expected.at(i));
    }
}

TEST_CASE("file patterns find what the toolkit's glob finds") {
    if (!has_pattern_packages()) return;
    const Project project;
    project.shell(R"(
        mkdir -p a/b/a a/.h b/empty '[c]' .h; touch f.txt .f a/f.txt a/b/g a/b/a/f.txt a/.h/g b/g '[c]/g' .h/f.txt 'b/{a,b}'
        ln -s a/b link; ln -s nowhere b/broken; ln -s .. a/b/up; ln -s ../f.txt b/f.txt
    )");
    const Strings segments{"a", "a",  "b",    "*",    "*",     "**",      "**",   "*.txt", "g",
                           "?", ".h", "[ab]", "[!a]", "[[]c]", "\\[c\\]", "link", "{a,b}"};
    PatternMaker maker;
    Strings patterns{".", "./a", "# a\nb"};
    while (patterns.size() < 300) {
        Strings lines(1 + (patterns.size() % 3));
        for (auto& line : lines)
            line = maker.make({"", "", "!"}, 1) + maker.make(segments, 3, "/") + maker.make({"", "", "", "/"}, 1);
        patterns.push_back(join(lines, "\n"));
    }
    const bool is_artifact = GENERATE(false, true);
    const expr::Object options{{"implicitDescendants", is_artifact}, {"excludeHiddenFiles", is_artifact}};
    const auto expected =
        ask_original(project, {{"patterns", json::encode(patterns)}, {"options", expr::Value(options).json()}});
    for (std::size_t i = 0; i < patterns.size(); ++i) {
        if (expected.at(i).empty()) continue;
        const os::FilePatterns compiled({patterns[i]}, project.root(), project.home());
        Strings found(compiled.roots().begin(), compiled.roots().end());
        found.emplace_back("->");
        for (const auto& each : compiled.find({.implies_descendants = is_artifact, .includes_hidden = !is_artifact}))
            found.push_back(each.path);
        INFO(patterns[i]);
        CHECK(replace_all(join(found, " "), project.root().native(), "") ==
              replace_all(join(expected.at(i), " "), project.root().native(), ""));
    }
}
