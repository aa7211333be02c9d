#include "ciorch/base/hash.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("steps declare files and images in GITHUB_ARTIFACTS and read them in GITHUB_ARTIFACTS_LIST") {
    const Project project;
    const std::string digest = "sha256:" + std::string(64, 'a');
    const Done done = project.run(with_steps(replace_all(R"(
        - run: cp "$GITHUB_ARTIFACTS_LIST" "$OUT/before"; mkdir d; printf x > d/w.whl
        - run: printf '# both\nd/w.whl\nfile://%s/d/w.whl\nlab/app@DIGEST\n' "$GITHUB_WORKSPACE" > "$GITHUB_ARTIFACTS"
          working-directory: d
        - {run: 'touch new; echo y > w.whl; printf "new\nw.whl" > "$GITHUB_ARTIFACTS"', continue-on-error: true}
        - run: cp "$GITHUB_ARTIFACTS_LIST" "$OUT/after"
    )",
                                                         "DIGEST", digest)));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("but was declared with"));
    CHECK(project.read("before") == R"({"version":1,"subjects":[]})");
    CHECK(project.read("after") ==
          fmt::format(R"({{"version":1,"subjects":[{{"name":"lab/app","digest":"{}","kind":"oci"}},)"
                      R"({{"name":"w.whl","digest":"sha256:{}","kind":"file"}}]}})",
                      digest, sha256_hex("x")));
}

TEST_CASE("a bad entry of GITHUB_ARTIFACTS fails its step") {
    const std::string entry = GENERATE("missing", ".", "a=b", "https://host/f", "oci://app@sha256:abc");
    const Done done = Project().run(with_steps("- run: touch a=b; echo '" + entry + "' > $GITHUB_ARTIFACTS"));
    CHECK_THAT(done.cell("job")["reason"].string(), has("cannot read $GITHUB_ARTIFACTS"));
}
