# For a cross build, whose compiler can use no package of the C++ libraries. CIORCH_LIBRARY_SOURCES has the source of
# each in a folder named after Debian's source package, and in `include` the libraries that are only headers.

set(sources ${CIORCH_LIBRARY_SOURCES})

# ciorch_library_from_source(TARGET INCLUDE_FOLDER [file...])
function(ciorch_library_from_source target include)
  string(REPLACE "::" "_" name ${target})
  if(ARGN)
    add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
    target_include_directories(${name} SYSTEM PUBLIC ${include})
    target_compile_options(${name} PRIVATE -w)
    set_target_properties(${name} PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS ON)
  else()
    add_library(${name} INTERFACE)
    target_include_directories(${name} SYSTEM INTERFACE ${include})
  endif()
  add_library(${target} ALIAS ${name})
endfunction()

foreach(target Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json Catch2::Catch2)
  ciorch_library_from_source(${target} ${sources}/include)
endforeach()
list(APPEND CMAKE_INCLUDE_PATH ${sources}/include)
list(APPEND CMAKE_FIND_ROOT_PATH ${sources})

ciorch_library_from_source(fmt::fmt ${sources}/fmtlib/include ${sources}/fmtlib/src/format.cc)
ciorch_library_from_source(pugixml::pugixml ${sources}/pugixml/src ${sources}/pugixml/src/pugixml.cpp)

file(GLOB files ${sources}/yaml-cpp/src/*.cpp)
ciorch_library_from_source(yaml-cpp::yaml-cpp ${sources}/yaml-cpp/include ${files})
target_compile_definitions(yaml-cpp_yaml-cpp PUBLIC YAML_CPP_STATIC_DEFINE)
set_target_properties(yaml-cpp_yaml-cpp PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

file(CONFIGURE OUTPUT boost_url.cpp CONTENT "#include <boost/url/src.hpp>\n")
ciorch_library_from_source(Boost::url ${sources}/include ${PROJECT_BINARY_DIR}/boost_url.cpp)
target_compile_definitions(Boost_url PUBLIC BOOST_URL_NO_LIB)

set(context ${sources}/boost1.81/libs/context/src)
if(WIN32)
  ciorch_library_from_source(Boost::context ${sources}/include ${context}/fiber.cpp ${context}/windows/stack_traits.cpp)
  # Its own way to switch stacks does not tell Windows, whose exceptions then fail.
  target_compile_definitions(Boost_context PUBLIC BOOST_USE_WINFIB)
else()
  enable_language(ASM)
  file(GLOB files ${context}/asm/*_arm64_aapcs_macho_gas.S)
  ciorch_library_from_source(Boost::context ${sources}/include ${files} ${context}/posix/stack_traits.cpp)
endif()

if(APPLE)
  foreach(option BUILD_PCRE2GREP BUILD_TESTS SHOW_REPORT)
    set(PCRE2_${option} OFF CACHE BOOL "")
  endforeach()
  add_subdirectory(${sources}/pcre2 pcre2 EXCLUDE_FROM_ALL)
  add_library(PCRE2::8BIT ALIAS pcre2-8-static)

  # Zig has none of Apple's frameworks. Abseil asks one only for the machine's own time zone, which ciorch never uses.
  set(CoreFoundation m CACHE STRING "")
  file(CONFIGURE OUTPUT frameworks/CoreFoundation/CFTimeZone.h CONTENT [[
using CFTimeZoneRef = void*;
using CFStringRef = void*;
using CFStringEncoding = int;
using CFIndex = long;
constexpr int kCFStringEncodingUTF8 = 0;
inline void* CFTimeZoneCopyDefault() { return nullptr; }
inline void* CFTimeZoneGetName(void*) { return nullptr; }
inline long CFStringGetLength(void*) { return 0; }
inline long CFStringGetMaximumSizeForEncoding(long, int) { return 0; }
inline bool CFStringGetCString(void*, char*, long, int) { return false; }
inline void CFRelease(void*) {}
]])
endif()

set(ABSL_PROPAGATE_CXX_STD ON)
add_subdirectory(${sources}/abseil abseil EXCLUDE_FROM_ALL)
target_compile_options(absl_time_zone PRIVATE -w)
target_include_directories(absl_time_zone PRIVATE ${PROJECT_BINARY_DIR}/frameworks)
target_compile_options(absl_base PRIVATE -w)
target_compile_options(absl_strings_internal PRIVATE -w)
set_target_properties(absl_time PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES ${sources}/abseil)
