# Most of a file's compile time goes into library headers, so neighbours are compiled together. Files of different
# folders never are, and so only within a folder must the names in anonymous namespaces differ.
function(ciorch_compile_in_batches target)
  get_target_property(sources ${target} SOURCES)
  set(last_folder "")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    if(NOT folder STREQUAL last_folder)
      set(count 0)
      set(last_folder ${folder})
    endif()
    math(EXPR batch "${count} / 8")
    math(EXPR count "${count} + 1")
    if(NOT source MATCHES "/main.cpp$")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# ciorch_part(NAME [USES part...] [LIBRARIES target...] [GENERATED file...]) makes the library ciorch_NAME from src/NAME.
#
# A part's headers are reached through a folder of its own in the build tree, so including the header of a part that is
# not among USES, directly or through them, fails to compile.
function(ciorch_part name)
  cmake_parse_arguments(PART "" "" "USES;LIBRARIES;GENERATED" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  # What needs one kind of system is in a folder named after it.
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    list(FILTER sources EXCLUDE REGEX "/src/${name}/linux/")
  endif()
  if(NOT UNIX)
    list(FILTER sources EXCLUDE REGEX "/src/${name}/posix/")
  endif()
  add_library(ciorch_${name} STATIC ${sources} ${PART_GENERATED})
  ciorch_compile_in_batches(ciorch_${name})
  set_property(GLOBAL APPEND PROPERTY CIORCH_PARTS ciorch_${name})

  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view}/ciorch)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/ciorch/${name} ${view}/ciorch/${name} SYMBOLIC)
  target_include_directories(ciorch_${name} PUBLIC ${view})

  foreach(used IN LISTS PART_USES)
    if(NOT TARGET ciorch_${used})
      message(FATAL_ERROR "part ${name} uses ${used}, which is not above it")
    endif()
    target_link_libraries(ciorch_${name} PUBLIC ciorch_${used})
  endforeach()
  target_link_libraries(ciorch_${name} PRIVATE ${PART_LIBRARIES})
endfunction()
