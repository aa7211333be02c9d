#include "ciorch/os/tree_limits.hpp"

#include "children.hpp"

namespace ciorch::os {

TreeLimits::TreeLimits(std::uint64_t memory_bytes, std::uint64_t processes)
    : job_(own_handle(CreateJobObjectW(nullptr, nullptr))),
      notices_(own_handle(CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, 1))) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.JobMemoryLimit = memory_bytes;
    limits.BasicLimitInformation.ActiveProcessLimit = static_cast<DWORD>(std::min<std::uint64_t>(processes, MAXDWORD));
    limits.BasicLimitInformation.LimitFlags =
        (memory_bytes > 0 ? JOB_OBJECT_LIMIT_JOB_MEMORY : 0) | (processes > 0 ? JOB_OBJECT_LIMIT_ACTIVE_PROCESS : 0);
    JOBOBJECT_ASSOCIATE_COMPLETION_PORT port{nullptr, handle_of(notices_.get())};
    HANDLE job = handle_of(job_.get());
    if (!job_ || !notices_ ||
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) == 0 ||
        SetInformationJobObject(job, JobObjectAssociateCompletionPortInformation, &port, sizeof port) == 0)
        throw_last_error("cannot make a Job Object");
    Children::all().limits = job_.get();
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has made the list of children
TreeLimits::~TreeLimits() {
    Children::all().limits = -1;
}

TreeLimits::Refusals TreeLimits::refusals() const {
    Refusals refusals;
    DWORD notice = 0;
    ULONG_PTR key = 0;
    OVERLAPPED* detail = nullptr;
    while (GetQueuedCompletionStatus(handle_of(notices_.get()), &notice, &key, &detail, 0) != 0) {
        refusals.memory = refusals.memory || notice == JOB_OBJECT_MSG_JOB_MEMORY_LIMIT;
        refusals.process = refusals.process || notice == JOB_OBJECT_MSG_ACTIVE_PROCESS_LIMIT;
    }
    return refusals;
}

}  // namespace ciorch::os
