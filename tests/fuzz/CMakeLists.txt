file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Only these of the runner, which as a whole would bring most other parts along.
set(runner runner/command_files.cpp runner/commands.cpp runner/log.cpp runner/masker.cpp runner/matchers.cpp
           runner/output_reader.cpp environment/scratch_files.cpp net/address.cpp)
list(TRANSFORM runner PREPEND ${PROJECT_SOURCE_DIR}/src/)

add_executable(ciorch_fuzz ${sources} ${runner})
ciorch_compile_in_batches(ciorch_fuzz)
target_include_directories(ciorch_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ciorch_fuzz PRIVATE ciorch_plan ciorch_protocol ciorch_report Boost::url PkgConfig::PCRE2)
target_link_options(ciorch_fuzz PRIVATE -fsanitize=fuzzer)
