file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ciorch_simulation ${sources})
set_target_properties(ciorch_simulation PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(ciorch_simulation PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(ciorch_simulation PRIVATE -O1)
target_link_libraries(ciorch_simulation PRIVATE ciorch_coordinator ciorch_agent SQLite::SQLite3)

add_test(NAME simulation COMMAND ciorch_simulation 1 300)
set_tests_properties(simulation PROPERTIES TIMEOUT 180)
