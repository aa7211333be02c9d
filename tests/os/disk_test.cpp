#include "ciorch/os/disk.hpp"

#include <sched.h>
#include <sys/mount.h>

#include "ciorch/os/linux/sandbox.hpp"
#include "ciorch/os/process.hpp"

#include "support/project.hpp"

using namespace ciorch;

TEST_CASE("a disk that no job can work on is described") {
    if (!test::has_back_end(os::is_real_root(), "root")) return;
    const os::TemporaryFolder folder(std::filesystem::temp_directory_path(), "disk-");
    const auto problem_of = [&](unsigned long flags, const char* options) {
        const auto ends = os::LocalChannel::make_pair();
        os::wait_for(os::fork_process({ends.second.fd()}, [&] {
            const bool is_mounted = unshare(CLONE_NEWNS) == 0 &&
                                    mount(nullptr, "/", nullptr, MS_PRIVATE | MS_REC, nullptr) == 0 &&
                                    mount("tmpfs", folder.path().c_str(), "tmpfs", flags, options) == 0;
            ends.second.send(is_mounted ? os::disk_problem(folder.path()) : os::last_error());
        }));
        return ends.first.expect().bytes;
    };
    CHECK(problem_of(0, "size=100M").empty());
    CHECK(problem_of(0, "size=0,nr_inodes=0").empty());
    CHECK(problem_of(0, "size=1M") == "has a full disk");
    CHECK(problem_of(MS_RDONLY, "size=100M") == "has a read-only disk");
    CHECK(problem_of(0, "size=100M,nr_inodes=5") == "has a disk with no inodes left");
    CHECK(os::disk_problem(folder.path() / "missing").empty());
}
