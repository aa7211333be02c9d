find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX node_modules)
add_executable(ciorch_tests ${test_sources})
add_dependencies(ciorch_tests ciorch)
target_include_directories(ciorch_tests PRIVATE .)
target_link_libraries(ciorch_tests PRIVATE ciorch_cli Catch2::Catch2 rapidcheck SQLite::SQLite3)
target_compile_definitions(ciorch_tests PRIVATE CIORCH_PROGRAM="$<TARGET_FILE:ciorch>"
                                                CIORCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the tests would triple the time to build them.
target_compile_options(ciorch_tests PRIVATE -O0)

include(Catch)
catch_discover_tests(ciorch_tests PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 180
                                             ENVIRONMENT RC_PARAMS=seed=1)
