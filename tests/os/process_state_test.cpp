#include "ciorch/os/process_state.hpp"

#include "ciorch/os/files.hpp"

#include "support/catch.hpp"

using namespace ciorch;

TEST_CASE("a descriptor that stays open changes the process's state, unless it is the expected one") {
    const os::ProcessState state;
    CHECK(state.is_unchanged(-1));
    os::Fd file = os::create_file("/dev/null");
    CHECK_FALSE(state.is_unchanged(-1));
    CHECK(state.is_unchanged(file.get()));
    file.close();
    CHECK(state.is_unchanged(-1));
}
