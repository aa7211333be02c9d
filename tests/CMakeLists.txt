find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "node_modules|fake_nvml|/os/helper/|/support/main.cpp|/tests/(fuzz|portable|sanitize|simulation|windows)/[^/]*$")

add_library(fake_nvml SHARED fake_nvml/fake_nvml.cpp)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY fake_nvml)
add_library(ciorch_test_main OBJECT support/main.cpp)
target_include_directories(ciorch_test_main PRIVATE .)
target_link_libraries(ciorch_test_main PRIVATE ciorch_os Catch2::Catch2)
target_compile_options(ciorch_test_main PRIVATE -O0)
add_executable(ciorch_tests ${test_sources} $<TARGET_OBJECTS:ciorch_test_main>)
ciorch_compile_in_batches(ciorch_tests)
add_executable(ciorch_test_helper os/helper/main.cpp)
target_link_libraries(ciorch_test_helper PRIVATE ciorch_os)
add_dependencies(ciorch_tests ciorch ciorch_test_helper fake_nvml)
target_include_directories(ciorch_tests PRIVATE .)
target_link_libraries(ciorch_tests PRIVATE ciorch_cli Catch2::Catch2 rapidcheck SQLite::SQLite3 OpenSSL::Crypto)
target_compile_definitions(ciorch_tests PRIVATE CIORCH_PROGRAM="$<TARGET_FILE:ciorch>"
                                                CIORCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  CIORCH_TEST_HELPER="$<TARGET_FILE:ciorch_test_helper>"
                           CIORCH_FAKE_NVML="$<TARGET_FILE_DIR:fake_nvml>")
# Optimising the tests would triple the time to build them.
target_compile_options(ciorch_tests PRIVATE -O0)

set(time_limit 180)
if(CIORCH_SANITIZER_REPORTS)
  set(time_limit 900) # a sanitizer makes some tests ten times as slow
endif()
include(Catch)
catch_discover_tests(ciorch_tests PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT ${time_limit}
                                             ENVIRONMENT RC_PARAMS=seed=1)

# ciorch_test_again_on(STORAGE FILE...): see tests/support/storage.hpp.
function(ciorch_test_again_on storage)
  foreach(file IN LISTS ARGN)
    add_test(NAME "${file}_test on the storage '${storage}'" COMMAND ciorch_tests -\# "[#${file}_test]~[sqlite]~[.]")
    set_tests_properties("${file}_test on the storage '${storage}'" PROPERTIES TIMEOUT 400
                         SKIP_REGULAR_EXPRESSION "SKIPPED: these" ENVIRONMENT "CIORCH_TEST_STORAGE=${storage};RC_PARAMS=seed=1")
  endforeach()
endfunction()
ciorch_test_again_on(bucket blobs)
ciorch_test_again_on(both store blobs log_index access approval checkout fleet idempotency mirror operation polling results roles
                     status team_secrets trigger trust)

# For an emulator, under which the others would take hours.
file(GLOB core_sources CONFIGURE_DEPENDS base/*.cpp expr/*.cpp protocol/*.cpp schedule/*.cpp)
add_executable(ciorch_core_tests EXCLUDE_FROM_ALL ${core_sources} os/contract_test.cpp plan/matrix_test.cpp
                                 runner/masker_test.cpp workflow/triggers_test.cpp $<TARGET_OBJECTS:ciorch_test_main>)
ciorch_compile_in_batches(ciorch_core_tests)
add_dependencies(ciorch_core_tests ciorch_test_helper)
target_include_directories(ciorch_core_tests PRIVATE .)
target_link_libraries(ciorch_core_tests PRIVATE ciorch_runner ciorch_schedule Catch2::Catch2 rapidcheck)
target_compile_definitions(ciorch_core_tests PRIVATE CIORCH_TEST_HELPER="$<TARGET_FILE:ciorch_test_helper>")
target_compile_options(ciorch_core_tests PRIVATE -O0)

add_subdirectory(portable)
add_subdirectory(simulation)
add_dependencies(ciorch_tests ciorch_simulation)

# These are hidden from the discovery, and share one cluster.
add_test(NAME kubernetes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-kubernetes $<TARGET_FILE:ciorch>
                                 $<TARGET_FILE:ciorch_tests> [kubernetes])
set_tests_properties(kubernetes PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 900 RUN_SERIAL ON)

option(CIORCH_FUZZ "Define the fuzzer, for scripts/fuzz" OFF)
if(CIORCH_FUZZ)
  add_subdirectory(fuzz)
endif()
set(CIORCH_SANITIZER_REPORTS "" CACHE FILEPATH "Where sanitizers' reports are collected, for scripts/sanitize")
if(CIORCH_SANITIZER_REPORTS)
  add_subdirectory(sanitize)
endif()
