#include "ciorch/os/shared_texts.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "shared_memory.hpp"

namespace ciorch::os {
namespace {

constexpr std::size_t count_size = sizeof(std::size_t);

std::atomic_ref<std::size_t> bytes_in_use(void* memory) {
    return std::atomic_ref(*static_cast<std::size_t*>(memory));
}

}  // namespace

SharedTexts::SharedTexts(std::size_t capacity)
    : capacity_(capacity), memory_(make_shared_memory(count_size + capacity)) {}

bool SharedTexts::add(std::string_view text) {
    const std::size_t used = bytes_in_use(memory_.get());
    const std::size_t size = text.size();
    if (count_size + size > capacity_ - used) return false;
    char* end = memory_.get() + count_size + used;
    std::memcpy(end, &size, count_size);
    std::ranges::copy(text, end + count_size);
    bytes_in_use(memory_.get()) = used + count_size + size;
    return true;
}

Strings SharedTexts::all() const {
    Strings texts;
    std::string_view rest(memory_.get() + count_size, std::min<std::size_t>(bytes_in_use(memory_.get()), capacity_));
    while (rest.size() >= count_size) {
        std::size_t size = 0;
        std::memcpy(&size, rest.data(), count_size);
        rest.remove_prefix(count_size);
        rest.remove_prefix(texts.emplace_back(rest.substr(0, size)).size());
    }
    return texts;
}

bool SharedTexts::empty() const {
    return bytes_in_use(memory_.get()) == 0;
}

}  // namespace ciorch::os
