// What only Windows has.

#include "ciorch/archive/archive.hpp"
#include "ciorch/os/file_patterns.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/workflow/cron.hpp"

#include "support/catch.hpp"

using namespace ciorch;

TEST_CASE("programs are found by their extension, and a batch file gets no argument that cmd would obey") {
    const os::TemporaryFolder folder(os::temp_directory_path(), "a b");
    os::write_file(folder.path() / "tool", "#!/bin/sh\n");
    os::write_file(folder.path() / "tool.cmd", "@echo got %1\r\n");
    StringMap env = os::environment_variables();
    os::set_variable(env, "Path", fmt::format(R"(C:\missing;"{}")", system_spelling(folder.path())));
    CHECK((os::find_program("tool", env.at("PATH")) == folder.path() / "tool.cmd"));
    CHECK(trim(os::capture({{"tool", "a&b"}, env}).output) == R"(got "a&b")");
    CHECK_THROWS_WITH(os::capture({{"tool", R"("& calc)"}, env}), has("a batch file cannot be given"));
    CHECK_THROWS_WITH(os::capture({{"tool", "%PATH%"}, env}), has("a batch file cannot be given"));
}

TEST_CASE("an archive cannot write outside its folder by backslashes, drives or streams") {
    const os::TemporaryFolder folder(os::temp_directory_path(), "archive-");
    const Path into = folder.path() / "into";
    os::write_file(folder.path() / "file", "content");
    const auto unpack = [&](const std::string& name) {
        const os::Fd packed = os::make_unnamed_file(folder.path());
        archive::pack({{folder.path() / "file", name}}, archive::Fidelity::exact, 1, packed.get());
        return archive::unpack(packed.get(), {into, {into}});
    };
    CHECK(unpack("é漢/a") == 1);
    CHECK(os::read_file(into / "é漢/a") == "content");
    for (const char* name : {R"(..\out)", "D:/out", "D:out"})
        CHECK_THROWS_WITH(unpack(name), has("would land outside"));
    CHECK_THROWS_WITH(unpack("name:stream"), has("on Windows a name cannot hold"));
}

TEST_CASE("time zones come with the program") {
    CHECK(workflow::has_time_zones());
}
