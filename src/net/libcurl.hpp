#pragma once

#include <curl/curl.h>

#include "ciorch/os/shared_library.hpp"

namespace ciorch::net {

/// The functions of libcurl. It brings some thirty libraries, which would triple the time that ciorch takes to start,
/// so it is loaded at its first use.
struct Libcurl {
    /// Throws Error.
    static const Libcurl& get();

    static constexpr const char* file_name = by_system("libcurl.so.4", "libcurl.4.dylib", "libcurl.dll");
    os::SharedLibrary library{file_name};
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member of that name
#define CIORCH_CURL_FUNCTION(name) \
    std::add_pointer_t<decltype(curl_##name)> name = library.find<decltype(curl_##name)>("curl_" #name)
    CIORCH_CURL_FUNCTION(version_info);
    CIORCH_CURL_FUNCTION(global_init);
    CIORCH_CURL_FUNCTION(easy_init);
    CIORCH_CURL_FUNCTION(easy_reset);
    CIORCH_CURL_FUNCTION(easy_cleanup);
    CIORCH_CURL_FUNCTION(easy_setopt);
    CIORCH_CURL_FUNCTION(easy_getinfo);
    CIORCH_CURL_FUNCTION(easy_perform);
    CIORCH_CURL_FUNCTION(easy_strerror);
    CIORCH_CURL_FUNCTION(easy_recv);
    CIORCH_CURL_FUNCTION(easy_send);
#undef CIORCH_CURL_FUNCTION
    // NOLINTEND(bugprone-macro-parentheses)
};

}  // namespace ciorch::net
