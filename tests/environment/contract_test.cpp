// The pod's turn is in tests/pool/kubernetes_test.cpp.

#include "support/base_project.hpp"
#include "support/environment_contract.hpp"
#include "support/with_engine.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

void check_local_contract(const Project& project, const std::string& keys, const std::string& isolation) {
    project.write("file", "committed");
    project.commit();
    const std::string sleep = "4567." + std::to_string(std::hash<std::string>()(project.root()) % 100000);
    check_contract(project.run(with_jobs(replace_all(contract_jobs(keys), "4567", sleep))), isolation);
    CHECK(project.shell("cat file") == "committed");
    CHECK(project.shell(fmt::format("pgrep -fx 'sleep {}' || true", sleep)).empty());
    CHECK(project.ciorch({"shell", "last", "failing", "--", "cat", "trace"}).output == "left\n");
    CHECK(os::list_names(project.state() / "work").empty());
}

}  // namespace

TEST_CASE("the host keeps the contract of environments") {
    check_local_contract(Project(Setting::host), "runs-on: linux", "host");
}

TEST_CASE("a view of the machine keeps the contract of environments") {
    if (!has_sandbox()) return;
    check_local_contract(Project(GENERATE(Setting::sandbox, Setting::users_sandbox)), "runs-on: linux", "sandbox");
}

TEST_CASE("a base keeps the contract of environments") {
    if (!can_have_small_base()) return;
    Project project(GENERATE(Setting::sandbox, Setting::users_sandbox));
    give_small_base(project);
    check_local_contract(project, "runs-on: ubuntu-latest", "base");
}

TEST_CASE("a container keeps the contract of environments") {
    if (!has_engine()) return;
    check_local_contract(WithEngine<>(), "runs-on: linux, container: ciorch-test/busybox", "container");
}
