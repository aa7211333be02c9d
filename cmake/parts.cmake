# ciorch_part(NAME [USES part...] [LIBRARIES target...]) makes the library ciorch_NAME from src/NAME.
#
# A part's headers are reached through a folder of its own in the build tree, so including the header of a part that is
# not among USES, directly or through them, fails to compile.
function(ciorch_part name)
  cmake_parse_arguments(PART "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(ciorch_${name} STATIC ${sources})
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
