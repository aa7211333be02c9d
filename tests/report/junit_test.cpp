#include "ciorch/report/junit.hpp"

#include "ciorch/base/text.hpp"

#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::report;
using namespace std::string_literals;

namespace {

std::vector<TestResult> tests_in(std::string_view xml) {
    return value_or_throw(read_junit("r.xml", xml));
}

/// "LETTER name: message" for each test.
Strings digest(std::string_view xml) {
    Strings lines;
    for (const auto& test : tests_in(xml))
        lines.push_back(fmt::format("{} {}{}{}", static_cast<char>(test.outcome), test.name,
                                    test.message.empty() ? "" : ": ", test.message));
    return lines;
}

std::string junit_error(std::string_view xml) {
    const auto result = read_junit("r.xml", xml);
    return result ? "no error" : result.error();
}

constexpr std::string_view pytest_report = R"(<?xml version="1.0" encoding="utf-8"?>
<testsuites name="pytest tests"><testsuite name="pytest" errors="2" failures="2" skipped="1" tests="6">
<testcase classname="" name="test_io"><error message="collection failure">ImportError while importing
E   ModuleNotFoundError: No module named 'torch'</error></testcase>
<testcase classname="test_net" name="test_ok[1]"/>
<testcase classname="test_net" name="test_both"><failure message="assert 1 &lt; 0">trace</failure></testcase>
<testcase classname="test_net" name="test_both"><error message="failed on teardown with x">closing</error></testcase>
<testcase classname="test_net" name="test_flaky"/>
<testcase classname="test_net" name="test_flaky"/>
<testcase classname="test_net" name="test_never"/>
<testcase classname="test_net" name="test_never"><failure message="#x1B[31mred#x1B[0m"/></testcase>
<testcase classname="test_net" name="test_known"><skipped type="pytest.xfail" message="bug 7"/></testcase>
</testsuite></testsuites>)";

}  // namespace

TEST_CASE("pytest's entries for one test become one result") {
    CHECK(digest(pytest_report) == Strings{"F test_io: ModuleNotFoundError: No module named 'torch'",
                                           "P test_net::test_ok[1]", "F test_net::test_both: assert 1 < 0",
                                           "R test_net::test_flaky: passed on a rerun", "F test_net::test_never: red",
                                           "S test_net::test_known: bug 7"});
    CHECK_THAT(tests_in(pytest_report)[2].details, has("trace") && has("closing"));
    CHECK(digest(R"(<testsuite name="pytest" tests="2"><testcase classname="m" name="t"/>
                    <testcase classname="m" name="t"/></testsuite>)") == Strings{"P m::t"});
}

TEST_CASE("the entry that an interrupted pytest leaves is no pass") {
    CHECK_THAT(digest(R"(<testsuite name="pytest" tests="0"><testcase time="0.000"/></testsuite>)").at(0),
               has("F pytest (outside any test)"));
}

TEST_CASE("a test that CTest could not start has failed") {
    CHECK(digest(R"(<testsuite name="x" tests="6" failures="2">
<testcase name="ok" classname="ok" status="run"><system-out>error: none</system-out></testcase>
<testcase name="bad" classname="bad" status="fail"><failure message="Failed"/><system-out>start
[NON-XML-CHAR-0x1B][31merror: boom
bye</system-out></testcase>
<testcase name="mute" classname="mute" status="fail"/>
<testcase name="gone" classname="gone" status="notrun"><skipped message="Unable to find executable"/></testcase>
<testcase name="skip" classname="skip" status="notrun"><skipped message="SKIP_RETURN_CODE=7"/></testcase>
<testcase name="off" classname="off" status="disabled"><system-out>Disabled</system-out></testcase>
</testsuite>)") == Strings{"P ok", "F bad: error: boom", "F mute: the report gives no reason",
                           "F gone: Unable to find executable", "S skip: SKIP_RETURN_CODE=7", "S off: Disabled"});
}

TEST_CASE("GoogleTest's reports have disabled tests and failures outside tests") {
    CHECK(digest(R"(<testsuites failures="1"><testsuite name="A" failures="1">
<testcase name="bad" status="run" result="completed" classname="A">
  <failure message="a.cpp:2&#x0A;Value of: x"><![CDATA[a.cpp:2
Value of: x]]></failure></testcase>
<testcase name="DISABLED_x" status="notrun" result="suppressed" classname="A"/>
<testcase name="skip" status="run" result="skipped" classname="A"><skipped message="no GPU"/></testcase>
</testsuite><testsuite name="NonTestSuiteFailure" failures="1">
<testcase name="" status="run" result="completed" classname=""><failure message="env"/></testcase>
</testsuite></testsuites>)") == Strings{"F A.bad: a.cpp:2 Value of: x", "S A.DISABLED_x", "S A.skip: no GPU",
                                        "F NonTestSuiteFailure (outside any test): env"});
}

TEST_CASE("Catch2's reports count assertions, and have failures that are allowed") {
    CHECK(digest(R"(<testsuites><testsuite name="unit" failures="9" tests="40">
<testcase classname="unit.global" name="sum/empty" status="run"><failure message="a == 2" type="CHECK">
FAILED:
  CHECK( a == 2 )
with expansion:
  1 == 2
</failure></testcase>
<testcase classname="unit.global" name="may" status="run">
  <skipped message="TEST_CASE tagged with !mayfail"/><failure message="0"/></testcase>
<testcase classname="unit.Db" name="later" status="run"><skipped type="SKIP">
SKIPPED
no server
</skipped></testcase></testsuite></testsuites>)") ==
          Strings{"F unit::sum/empty: CHECK( a == 2 ) with expansion: 1 == 2",
                  "S unit::may: TEST_CASE tagged with !mayfail", "S unit.Db::later: no server"});
}

TEST_CASE("nextest's retries tell flaky tests from failed ones") {
    CHECK(digest(R"(<testsuites name="nextest-run" failures="1"><testsuite name="lib" failures="1">
<testcase name="a" classname="lib"><flakyFailure>thread 'a' (77) panicked at lib.rs:1:2:
cold
note: run with a backtrace<system-out>running</system-out></flakyFailure></testcase>
<testcase name="b" classname="lib"><flakyError message="cannot start"/></testcase>
<testcase name="c" classname="lib"><failure type="test timeout"/><rerunFailure type="test timeout"/></testcase>
</testsuite></testsuites>)") ==
          Strings{"R lib::a: panicked at lib.rs:1:2: cold", "R lib::b: cannot start", "F lib::c: test timeout"});
}

TEST_CASE("failures that no test case shows are not lost") {
    for (const auto* xml : {R"(<testsuite name="s" errors="1"><testcase name="t"/></testsuite>)",
                            R"(<testsuites name="s" failures="2"><testsuite><testcase name="t"/></testsuite>
                               </testsuites>)",
                            R"(<testsuites errors="1"><testsuite name="s"><error message="crash"/>
                               <testcase name="t"/></testsuite></testsuites>)"}) {
        const auto lines = digest(xml);
        REQUIRE(lines.size() == 2);
        CHECK_THAT(lines[1], has("F s (outside any test): "));
    }
}

TEST_CASE("tests of one name stay apart") {
    CHECK(digest(R"x(<testsuite><testcase name="t"/><testcase name="t (2)"/><testcase name="t"/></testsuite>)x") ==
          Strings{"P t", "P t (2)", "P t (3)"});
}

TEST_CASE("anything but a whole JUnit report fails with its line") {
    CHECK_THAT(junit_error(" \n"), has("r.xml:1: the file is empty"));
    CHECK_THAT(junit_error("3 passed"), has("r.xml:1: this is not XML"));
    CHECK_THAT(junit_error("<?xml version='1.0'?>\n<coverage/>"), has("r.xml:2: ") && has("<coverage>"));
    CHECK_THAT(junit_error("<testsuite>\r\n<testcase name='a'/>\r\n<testcase na"), has("r.xml:3: ") && has("cut off"));
    CHECK_THAT(junit_error("<testsuite/>\0\0"s), has("text outside the report"));
    CHECK_THAT(junit_error("<testsuite tests='5'/>"), has("lists none"));
    CHECK_THAT(
        junit_error("<testsuites><testsuite><testcase name='a'/></testsuite><testsuite tests='2'/></testsuites>"),
        has("lists none"));
    CHECK_THAT(junit_error("<testsuite><testcase name='a'>&failure;</testcase></testsuite>"),
               has("entities are not expanded"));
    CHECK(tests_in("<testsuites><testsuite tests='0'/></testsuites>").empty());
}

TEST_CASE("no report that is cut off can be read") {
    for (std::size_t size = 0; size < pytest_report.size(); ++size)
        REQUIRE_THAT(junit_error(pytest_report.substr(0, size)), has("r.xml:"));
}

TEST_CASE("JUnit reports read in any encoding, and with control characters") {
    const std::string latin =
        "<testsuite><testcase name='caf\xE9'><error message='\x1b[1mx\0y'/></testcase></testsuite>"s;
    std::string wide = "\xFF\xFE";
    for (const char c : latin) wide += {c, '\0'};
    CHECK(digest(latin) == Strings{"F café: x y"});
    CHECK(digest(wide) == Strings{"F café: x y"});
    CHECK(digest("\xEF\xBB\xBF<testsuite><testcase name='é'/></testsuite>") == Strings{"P é"});
}

TEST_CASE("entities of a DOCTYPE are not expanded") {
    const std::string doctype = "<!DOCTYPE testsuite [<!ENTITY a 'text'>]>\n";
    CHECK(digest(doctype + "<testsuite><testcase name='&a;&amp;'/></testsuite>") == Strings{"P &a;&"});
    CHECK_THAT(junit_error(doctype + "<testsuite>&a;</testsuite>"), has("r.xml:2: entities are not expanded"));
}

TEST_CASE("deeply nested suites need no stack") {
    constexpr std::size_t depth = 100'000;
    CHECK(digest(join(Strings(depth, "<testsuite>"), "") + "<testcase name='t'/>" +
                 join(Strings(depth, "</testsuite>"), "")) == Strings{"P t"});
}

TEST_CASE("any tests come back from a report with their outcomes and distinct names") {
    CHECK(rc::check([] {
        const std::map<char, std::string> bodies{
            {'P', ""}, {'F', "<failure/>"}, {'S', "<skipped/>"}, {'R', "<flakyFailure/>"}};
        const std::string outcomes = *text_over("PFSR");
        std::string xml = "<testsuites><testsuite>";
        for (const char outcome : outcomes) {
            if (any_below(4) == 0) xml += "</testsuite><testsuite>";
            xml += fmt::format("<testcase name='t{}'>{}</testcase>", *rc::gen::element<std::string>("", "1", " (2)"),
                               bodies.at(outcome));
        }
        std::string read;
        std::set<std::string> names;
        for (const auto& test : tests_in(xml + "</testsuite></testsuites>")) {
            read += static_cast<char>(test.outcome);
            RC_ASSERT(names.insert(test.name).second);
        }
        RC_ASSERT(read == outcomes);
    }));
}
