#include "ciorch/os/process_state.hpp"

#include <array>

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ciorch/os/file_parts.hpp"

namespace ciorch::os {

ProcessState::ProcessState() {
    for (const char* path : {"/proc/self/oom_score_adj", "/proc/self/cgroup"}) {
        if (auto file = open_to_read(path)) files_.push_back(std::move(*file));
    }
    first_ = describe(-1);
}

bool ProcessState::is_unchanged(int new_fd) const {
    return describe(new_fd) == first_;
}

std::string ProcessState::describe(int ignored_fd) const {
    std::string state;
    const auto add = [&](const auto& value) { state.append(reinterpret_cast<const char*>(&value), sizeof value); };
    cpu_set_t cpus{};
    sched_getaffinity(0, sizeof cpus, &cpus);
    add(cpus);
    constexpr int of_one_process = 1;  // IOPRIO_WHO_PROCESS
    add(std::array<long, 3>{getpriority(PRIO_PROCESS, 0), sched_getscheduler(0),
                            syscall(SYS_ioprio_get, of_one_process, 0)});
    for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
        if (rlimit limit{}; getrlimit(resource, &limit) == 0) add(limit);
    }
    // A new descriptor gets the lowest free number. This is faster than listing /proc/self/fd.
    std::array<pollfd, 128> descriptors{};
    for (int fd = 0; pollfd & each : descriptors) each.fd = fd++;
    poll(descriptors.data(), descriptors.size(), 0);
    for (const pollfd& each : descriptors) add(each.revents == POLLNVAL || each.fd == ignored_fd);
    for (const Fd& file : files_) state += read_at(file.get(), 0, 4096);
    return state;
}

}  // namespace ciorch::os
