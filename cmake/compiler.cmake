# The compiler's options, and what each system's headers need to be told.

if(MSVC)
  add_compile_options(/W3 /utf-8 /bigobj /permissive- /Zc:preprocessor /Zc:__cplusplus $<$<BOOL:${CIORCH_WERROR}>:/WX>)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CIORCH_WERROR}>:-Werror>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # In a batch, all of -Wshadow would hold one file's names against the next, and each file counts as a header.
  add_compile_options(-Wshadow=local $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 reports these inside std::string, std::optional and std::variant for correct code.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()

if(WIN32)
  # Asio is to wait for sockets as it does elsewhere, since it shares some with libcurl and OpenSSL.
  add_compile_definitions(_WIN32_WINNT=0x0A00 NOMINMAX WIN32_LEAN_AND_MEAN BOOST_ALL_NO_LIB BOOST_ASIO_DISABLE_IOCP)
  if(MINGW)
    add_compile_options(-Wa,-mbig-obj)
  endif()
elseif(APPLE)
  add_compile_definitions(st_atim=st_atimespec st_ctim=st_ctimespec st_mtim=st_mtimespec)
else()
  add_compile_options(-ffunction-sections)
endif()
