#include "ciorch/base/windows_path.hpp"

#include "support/property.hpp"

using ciorch::WindowsPath;

TEST_CASE("a Windows path with no drive behaves as a standard one") {
    const auto any_path =
        rc::gen::suchThat(text_over("ab./"), [](const std::string& text) { return !text.starts_with("//"); });
    CHECK(rc::check([&] {
        const std::string text = *any_path;
        const std::string other = *any_path;
        const WindowsPath path(text);
        const std::filesystem::path model(text);
        const auto is_like = [](const WindowsPath& found, const std::filesystem::path& wanted) {
            return found.native() == wanted;
        };
        RC_ASSERT(is_like(path.filename(), model.filename()));
        RC_ASSERT(is_like(path.extension(), model.extension()));
        RC_ASSERT(is_like(path.stem(), model.stem()));
        RC_ASSERT(is_like(path.parent_path(), model.parent_path()));
        RC_ASSERT(is_like(path / other, model / other));
        RC_ASSERT(is_like(path.lexically_normal(), model.lexically_normal()));
        RC_ASSERT(is_like(path.lexically_relative(other), model.lexically_relative(other)));
        RC_ASSERT((path == other) == (model == other));
    }));
}

TEST_CASE("a Windows path knows drives and shares") {
    CHECK(WindowsPath(R"(C:\a\..\..\b)").lexically_normal().native() == "C:/b");
    CHECK(WindowsPath(R"(\\?\UNC\server\share\a\..\..)").lexically_normal().native() == "//server/share/");
    CHECK(WindowsPath(R"(\\?\D:\a)").parent_path().native() == "D:/");
    CHECK((WindowsPath("C:/a") / "D:/b").native() == "D:/b");
    CHECK((WindowsPath("C:/a") / "/b").native() == "C:/b");
    CHECK(WindowsPath("c:/Work/a").lexically_relative("C:/work").native() == "a");
    CHECK(WindowsPath("D:/work/a").lexically_relative("C:/work").empty());
    CHECK((WindowsPath("C:/").is_absolute() && WindowsPath("//server/share").is_absolute()));
    CHECK((WindowsPath("C:a").is_relative() && WindowsPath("/a").is_relative()));
}
