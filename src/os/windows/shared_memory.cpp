#include "../shared_memory.hpp"

#include <cstdlib>
#include <new>

namespace ciorch::os {

/// With no fork, there is nobody to share it with.
std::shared_ptr<char> make_shared_memory(std::size_t size) {
    auto* const memory = static_cast<char*>(std::calloc(size, 1));
    if (memory == nullptr) throw std::bad_alloc();
    return {memory, std::free};
}

}  // namespace ciorch::os
