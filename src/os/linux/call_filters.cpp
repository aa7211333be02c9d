#include "call_filters.hpp"

#include <memory>

#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "namespaces.hpp"

namespace ciorch::os {
namespace {

/// Since Linux 5.19: a signal no longer interrupts a call that is being answered.
constexpr unsigned long wait_killable = 1UL << 5U;

class CallRules {
public:
    CallRules() : filter_(seccomp_init(SCMP_ACT_ALLOW), seccomp_release) {
        seccomp_attr_set(filter_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
    }

    void add(std::uint32_t action, const char* call, const std::vector<scmp_arg_cmp>& conditions = {}) {
        if (seccomp_rule_add_array(filter_.get(), action, seccomp_syscall_resolve_name(call),
                                   static_cast<unsigned>(conditions.size()), conditions.data()) != 0)
            throw Error("cannot filter the system call {}", call);
    }

    CallFilter compile() const {
        const Fd file(memfd_create("filter", MFD_CLOEXEC));
        if (seccomp_export_bpf(filter_.get(), file.get()) != 0) throw Error("cannot make a filter of system calls");
        CallFilter code(size_of(file.get()) / sizeof(sock_filter));
        require(pread(file.get(), code.data(), code.size() * sizeof(sock_filter), 0), "read a filter of system calls");
        return code;
    }

private:
    std::unique_ptr<void, decltype(&seccomp_release)> filter_;
};

/// Not through libseccomp, which lacks the newer flags. Returns what the system call does.
long load_filter(CallFilter code, unsigned long flags) {
    const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
    // Without the last flag, older kernels slow a filtered process down as a defence against speculation.
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
}

}  // namespace

void fake_changes_of_ids() {
    CallRules filter;
    for (const char* call : {"chown", "lchown", "fchown", "fchownat", "setuid", "setgid", "setreuid", "setregid",
                             "setresuid", "setresgid", "setgroups"})
        filter.add(SCMP_ACT_ERRNO(0), call);
    require(load_filter(filter.compile(), 0), "filter system calls");
}

const CallFilter& connection_filter() {
    static const CallFilter filter = [] {
        CallRules rules;
        rules.add(SCMP_ACT_NOTIFY, "connect");
        rules.add(SCMP_ACT_NOTIFY, "sendto", {{.arg = 4, .op = SCMP_CMP_NE, .datum_a = 0}});
        return rules.compile();
    }();
    return filter;
}

Fd intercept(const CallFilter& filter) {
    long listener = load_filter(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killable);
    if (listener < 0 && errno == EINVAL) listener = load_filter(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    require(listener, "intercept connections");
    return Fd(static_cast<int>(listener));
}

}  // namespace ciorch::os
