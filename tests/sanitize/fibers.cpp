// What Boost's fibers on ucontext need from its library, which Debian builds without them.
#include <boost/context/fiber_ucontext.hpp>

namespace boost::context::detail {

// NOLINTBEGIN(bugprone-exception-escape, misc-use-internal-linkage): Boost declares it so, and these are local
fiber_activation_record*& fiber_activation_record::current() noexcept {
    thread_local fiber_activation_record first_stack;
    thread_local fiber_activation_record* running = &first_stack;
    return running;
}
// NOLINTEND(bugprone-exception-escape, misc-use-internal-linkage)

}  // namespace boost::context::detail
