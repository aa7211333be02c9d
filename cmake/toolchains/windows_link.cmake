# Debian's MinGW cannot be told to use another linker, so Clang calls that.
set(CMAKE_CXX_LINK_EXECUTABLE
    "clang++-19 --target=x86_64-w64-mingw32 -fuse-ld=lld -pthread -L/usr/lib/gcc/x86_64-w64-mingw32/12-posix <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
