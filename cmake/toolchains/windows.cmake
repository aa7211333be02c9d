# For 64-bit Windows, with Debian's MinGW. scripts/cross-build uses it.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
# GNU's archiver and linker take minutes over objects with this many sections.
set(llvm /usr/lib/llvm-19/bin)
set(CMAKE_AR ${llvm}/llvm-ar CACHE FILEPATH "" FORCE)
set(CMAKE_RANLIB ${llvm}/llvm-ranlib CACHE FILEPATH "" FORCE)
set(CMAKE_USER_MAKE_RULES_OVERRIDE_CXX ${CMAKE_CURRENT_LIST_DIR}/windows_link.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/only_target_libraries.cmake)
