#include "../shared_memory.hpp"

#include <sys/mman.h>

#include "ciorch/os/fd.hpp"

namespace ciorch::os {

std::shared_ptr<char> make_shared_memory(std::size_t size) {
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw_system_error(errno, "cannot get shared memory");
    return {static_cast<char*>(memory), [size](char* start) { munmap(start, size); }};
}

}  // namespace ciorch::os
