# For macOS on Apple's processors, with Zig's Clang and its copy of the system's headers. scripts/cross-build uses it.

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
foreach(language C CXX ASM)
  set(CMAKE_${language}_FLAGS_INIT "-target aarch64-macos.13.3")
endforeach()
# Zig brings back a function of C++98 that has the name of std::unexpected.
string(APPEND CMAKE_CXX_FLAGS_INIT " -Xclang -U_LIBCPP_ENABLE_CXX17_REMOVED_UNEXPECTED_FUNCTIONS")
set(CMAKE_C_COMPILER zig cc)
set(CMAKE_ASM_COMPILER zig cc)
set(CMAKE_CXX_COMPILER zig c++)
set(CMAKE_AR /usr/lib/llvm-19/bin/llvm-ar CACHE FILEPATH "" FORCE)
set(CMAKE_RANLIB /usr/lib/llvm-19/bin/llvm-ranlib CACHE FILEPATH "" FORCE)
set(CMAKE_INSTALL_NAME_TOOL /usr/lib/llvm-19/bin/llvm-install-name-tool CACHE FILEPATH "" FORCE)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
# The program goes in the `bin` of a conda environment that has its libraries.
set(CMAKE_SKIP_RPATH ON)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath,@executable_path/../lib")
include(${CMAKE_CURRENT_LIST_DIR}/only_target_libraries.cmake)
