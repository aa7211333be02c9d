// Debian has no archive of fmt, whose shared library would bring the shared C++ library along. This compiles the
// functions of it that ciorch calls; `ldd` lists libfmt when one is missing.

#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const kept_format)(fmt::string_view, fmt::format_args) = fmt::vformat;
[[gnu::used]] void (*const kept_print)(std::FILE*, fmt::string_view, fmt::format_args) = fmt::vprint;
[[gnu::used]] const auto kept_separator = &fmt::detail::thousands_sep_impl<char>;
// These are for spdlog.
[[gnu::used]] const auto kept_decimal_point = &fmt::detail::decimal_point_impl<char>;
[[gnu::used]] const auto kept_double = &fmt::detail::dragonbox::to_decimal<double>;
[[gnu::used]] const auto kept_float = &fmt::detail::dragonbox::to_decimal<float>;
[[gnu::used]] bool (*const kept_printable)(std::uint32_t) = fmt::detail::is_printable;
[[gnu::used]] const auto kept_throw = &fmt::detail::throw_format_error;
[[gnu::used]] const auto kept_locale = &fmt::detail::locale_ref::get<std::locale>;
[[gnu::used]] const auto kept_format_to = &fmt::detail::vformat_to<char>;

}  // namespace
