// Debian has no archive of fmt, whose shared library would bring the shared C++ library along. This compiles the two
// functions of it that ciorch calls.

#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const kept_format)(fmt::string_view, fmt::format_args) = fmt::vformat;
[[gnu::used]] void (*const kept_print)(std::FILE*, fmt::string_view, fmt::format_args) = fmt::vprint;

}  // namespace
