# Gives the program its version and commit, in a file of its own, so that a commit costs only a link.

set(version_folder ${PROJECT_BINARY_DIR}/version)
add_custom_target(
  ciorch_version
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${version_folder} -DVERSION=${PROJECT_VERSION} -P
          ${CMAKE_CURRENT_LIST_DIR}/describe_source.cmake
  BYPRODUCTS ${version_folder}/version.cpp ${version_folder}/version.cmake
  COMMENT "Looking up the commit"
  VERBATIM)
target_sources(ciorch PRIVATE ${version_folder}/version.cpp)
add_dependencies(ciorch ciorch_version)
