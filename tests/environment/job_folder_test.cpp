#include "ciorch/environment/job_folder.hpp"

#include <thread>

#include "ciorch/environment/clean_up.hpp"
#include "ciorch/os/platform.hpp"

#include "support/catch.hpp"

using namespace ciorch;

namespace {

/// The folders of jobs that one supervisor takes in turn. The first job has ended, and has left a spare file.
struct Slot {
    Slot() {
        environment::JobFolder first = next("lab/model");
        first.files().make(file_in(first), "first");
        first.files().release(file_in(first));
    }

    environment::JobFolder next(const std::string& repository) { return {settings, {"cell", repository}, spare}; }
    static std::string file_in(const environment::JobFolder& job) { return job.layout().folder / "_1.env"; }

    os::TemporaryFolder work{os::temp_directory_path(), "ciorch-"};
    environment::HostSettings settings{.folders = {.work = work.path()}};
    environment::SpareFolder spare{settings.folders, 0};
};

Strings entries_of(const environment::JobFolder& job) {
    Strings names = os::list_names(job.layout().folder);
    std::ranges::sort(names);
    return names;
}

}  // namespace

TEST_CASE("a job's folder passes to the next job with its files emptied, whatever the repository") {
    const std::string name = GENERATE("model", "other");
    Slot slot;
    environment::remove_stale_work(slot.settings.folders);
    const auto job = slot.next("lab/" + name);
    CHECK(entries_of(job) == Strings{"_1.env", "_temp", name});
    CHECK(os::read_file(Slot::file_in(job)).value().empty());
}

TEST_CASE("what a worker in another process has written to a spare file does not reach the next job") {
    Slot slot;
    {
        const auto job = slot.next("lab/model");
        os::write_file(Slot::file_in(job), "LD_PRELOAD=left.so\n");
    }
    auto job = slot.next("lab/model");
    CHECK(entries_of(job) == Strings{"_temp", "model"});
    job.files().make(Slot::file_in(job));
    CHECK(os::read_file(Slot::file_in(job)).value().empty());
}

TEST_CASE("a job gets a whole folder when the spare one was removed, or thinned out while it waited") {
    Slot slot;
    const Path spare = slot.work.path() / ".spare-0";
    if (GENERATE(true, false)) {
        REQUIRE(os::remove_tree(spare));
    } else {
        std::this_thread::sleep_for(std::chrono::milliseconds(1100));
        std::ranges::for_each(os::list_folder(spare), os::remove_tree);
    }
    auto job = slot.next("lab/model");
    job.files().make(Slot::file_in(job));
    CHECK(entries_of(job) == Strings{"_1.env", "_temp", "model"});
}
