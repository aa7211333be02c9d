// Debian has no archive of fmt, whose shared library would bring the shared C++ library along. This compiles the
// functions of it that ciorch calls; `ldd` lists libfmt when one is missing.

#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const kept_format)(fmt::string_view, fmt::format_args) = fmt::vformat;
[[gnu::used]] void (*const kept_print)(std::FILE*, fmt::string_view, fmt::format_args) = fmt::vprint;
[[gnu::used]] const auto kept_separator = &fmt::detail::thousands_sep_impl<char>;

}  // namespace
