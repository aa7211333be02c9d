// What Boost's fibers on ucontext need from its library, which Debian builds without them.
#include <boost/context/fiber_ucontext.hpp>

namespace boost::context::detail {

fiber_activation_record*& fiber_activation_record::current() noexcept {
    thread_local fiber_activation_record first_stack;
    thread_local fiber_activation_record* running = &first_stack;
    return running;
}

}  // namespace boost::context::detail
