# Most of a file's compile time goes into library headers, so neighbours are compiled together. Files of different
# folders never are, and so only within a folder must the names in anonymous namespaces differ.
set(CIORCH_BATCH 8 CACHE STRING "How many files are compiled together. More make a whole build faster, and an edit slower")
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
    math(EXPR batch "${count} / ${CIORCH_BATCH}")
    math(EXPR count "${count} + 1")
    if(source MATCHES "[.]cpp$" AND NOT source MATCHES "/main.cpp$")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# What needs one kind of system is in a folder of its part that is named after it.
if(WIN32)
  set(CIORCH_SYSTEM_FOLDERS not_linux windows)
elseif(APPLE)
  set(CIORCH_SYSTEM_FOLDERS not_linux posix other_posix macos)
else()
  set(CIORCH_SYSTEM_FOLDERS posix linux)
endif()

# ciorch_part(NAME [USES part...] [LIBRARIES target...] [GENERATED file...]) makes the library ciorch_NAME from src/NAME.
#
# A part's headers are reached through a folder of its own in the build tree, so including the header of a part that is
# not among USES, directly or through them, fails to compile.
function(ciorch_part name)
  cmake_parse_arguments(PART "" "" "USES;LIBRARIES;GENERATED" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  set(others linux macos not_linux other_posix posix windows jwt/cpp_jwt jwt/jwt_cpp)
  list(REMOVE_ITEM others ${CIORCH_SYSTEM_FOLDERS} jwt/${CIORCH_JWT_LIBRARY})
  list(JOIN others "|" others)
  list(FILTER sources EXCLUDE REGEX "/src/${name}/(${others})/")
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
