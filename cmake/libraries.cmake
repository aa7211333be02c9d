# Finds the system's libraries.

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS context)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(LibArchive 3.6 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_package(pugixml REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# ciorch_static_libraries(TARGET) links the archives that exist ahead of the shared libraries, which then drop out.
#
# Every shared library adds to the start of the program and to the fork of each worker; libarchive alone brings ten.
# OpenSSL stays shared, so that it gets the system's security updates. So does libarchive unless all that it needs is
# there: the parts of it that need more, such as libxml2, go with --gc-sections.
function(ciorch_static_libraries target)
  set(archives "")
  foreach(group "archive;zstd;z;bz2;lzma;nettle" pcre2-8 pugixml sqlite3 xxhash yaml-cpp)
    set(found "")
    foreach(name IN LISTS group)
      find_library(CIORCH_ARCHIVE_${name} lib${name}.a)
      list(APPEND found ${CIORCH_ARCHIVE_${name}})
    endforeach()
    if(NOT found MATCHES NOTFOUND)
      list(APPEND archives ${found})
    endif()
  endforeach()
  get_property(parts GLOBAL PROPERTY CIORCH_PARTS)
  list(TRANSFORM parts REPLACE "(.+)" "$<TARGET_FILE:\\1>")
  target_link_libraries(${target} PRIVATE -Wl,--start-group ${parts} ${archives} -Wl,--end-group)
  target_link_options(${target} PRIVATE LINKER:--as-needed,--gc-sections -static-libstdc++ -static-libgcc)
endfunction()
