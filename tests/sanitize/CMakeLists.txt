# Only with these does Boost tell the sanitizers when it changes stacks.
set(fibers BOOST_USE_UCONTEXT BOOST_USE_ASAN)
if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  set(fibers BOOST_USE_UCONTEXT BOOST_USE_TSAN)
endif()
target_compile_definitions(ciorch_runner PRIVATE ${fibers})

add_library(sanitizer_support OBJECT fibers.cpp reports.cpp)
target_compile_definitions(sanitizer_support PRIVATE ${fibers} CIORCH_SANITIZER_REPORTS="${CIORCH_SANITIZER_REPORTS}")
# The sanitizers call into it before they are ready, and in the middle of a report.
set_source_files_properties(reports.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
foreach(program ciorch ciorch_tests ciorch_simulation ciorch_portable ciorch_portable_helper ciorch_portable_tests)
  target_link_libraries(${program} PRIVATE sanitizer_support)
endforeach()
