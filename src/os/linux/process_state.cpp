#include "ciorch/os/process_state.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::os {

std::string process_state() {
    cpu_set_t cpus{};
    sched_getaffinity(0, sizeof cpus, &cpus);
    constexpr int of_one_process = 1;  // IOPRIO_WHO_PROCESS
    std::string state = fmt::format("{} {} {} {}", getpriority(PRIO_PROCESS, 0), sched_getscheduler(0),
                                    syscall(SYS_ioprio_get, of_one_process, 0), join(list_names("/proc/self/fd"), " "));
    state.append(reinterpret_cast<const char*>(&cpus), sizeof cpus);
    for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
        if (rlimit limit{}; getrlimit(resource, &limit) == 0)
            state += fmt::format(" {} {}", limit.rlim_cur, limit.rlim_max);
    }
    for (const char* file : {"/proc/self/oom_score_adj", "/proc/self/cgroup"}) state += read_file(file).value_or("");
    return state;
}

}  // namespace ciorch::os
