// Copies all that a sanitizer prints into the file CIORCH_SANITIZER_REPORTS, which scripts/sanitize makes. The file is
// mapped at the start, since a forked process may have lost its descriptors, its variables and its view of the files by
// the time that it has something to report. Its first 8 bytes count the bytes of text behind them.
#include <cstddef>
#include <cstdint>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace {

std::uint64_t* length = nullptr;
char* text = nullptr;
std::uint64_t room = 0;

[[gnu::constructor(101)]] void map_reports() {
    const int file = open(CIORCH_SANITIZER_REPORTS, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0) return;
    const auto size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
    void* const mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (mapped == MAP_FAILED) return;
    length = static_cast<std::uint64_t*>(mapped);
    text = static_cast<char*>(mapped) + sizeof *length;
    room = size - sizeof *length;
}

}  // namespace

// The tests give ciorch variables of their own, so the options cannot come from there.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __asan_default_options() {
    return "handle_abort=1";
}

extern "C" const char* __ubsan_default_options() {
    return "print_stacktrace=1";
}

extern "C" const char* __tsan_default_options() {
    return "handle_abort=1:second_deadlock_stack=1:atexit_sleep_ms=0";
}

/// It calls nothing, since the sanitizers intercept the C library.
extern "C" void __sanitizer_on_print(const char* piece) {
    if (length == nullptr) return;
    std::uint64_t size = 0;
    while (piece[size] != '\0') ++size;
    const std::uint64_t start = __atomic_fetch_add(length, size, __ATOMIC_RELAXED);
    for (std::uint64_t i = 0; i < size && start + i < room; ++i) text[start + i] = piece[i];
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
