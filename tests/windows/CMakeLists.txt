# The tests that need neither a POSIX shell nor RapidCheck, of which Debian and conda-forge serve no build for Windows.
set(files support/main base/json_test os/contract_test plan/demand_test plan/priority_test protocol/job_channel_test
    schedule/blocking_test schedule/fleet_test schedule/rebuild_test store/expiry_clock_test workflow/triggers_test)
list(TRANSFORM files REPLACE "(.+)" "../\\1.cpp")
add_executable(ciorch_tests ${files} windows_test.cpp)
add_executable(ciorch_test_helper ../os/helper/main.cpp)
add_library(fake_nvml SHARED ../fake_nvml/fake_nvml.cpp)
add_dependencies(ciorch_tests ciorch ciorch_test_helper fake_nvml)

target_include_directories(ciorch_tests PRIVATE ..)
target_link_libraries(ciorch_tests PRIVATE ciorch_coordinator ciorch_archive ciorch_environment Catch2::Catch2)
target_link_libraries(ciorch_test_helper PRIVATE ciorch_os)
target_compile_definitions(ciorch_tests PRIVATE CIORCH_TEST_HELPER="$<TARGET_FILE:ciorch_test_helper>")
foreach(program ciorch_tests ciorch_test_helper)
  ciorch_windows_program(${program})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}) # beside the libraries
endforeach()
set_target_properties(fake_nvml PROPERTIES PREFIX "" OUTPUT_NAME nvml WINDOWS_EXPORT_ALL_SYMBOLS ON)
