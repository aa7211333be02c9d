# Run at each build, with SOURCE, OUTPUT and VERSION set. It writes version.cpp and version.cmake into OUTPUT, and leaves
# them untouched unless the commit has changed.

set(changes "")
if(EXISTS ${SOURCE}/.git)
  # Named, since git would refuse to find a repository of another user.
  set(git git --no-optional-locks --git-dir=${SOURCE}/.git --work-tree=${SOURCE})
  execute_process(COMMAND ${git} log -1 --no-show-signature "--format=%H %ct" OUTPUT_VARIABLE commit ERROR_QUIET)
  execute_process(COMMAND ${git} status --porcelain --untracked-files=normal OUTPUT_VARIABLE changes ERROR_QUIET)
else()
  # `git archive` fills this in.
  file(READ ${SOURCE}/cmake/commit.txt commit)
endif()

if(commit MATCHES "^([0-9a-f]+) ([0-9]+)")
  set(ENV{SOURCE_DATE_EPOCH} ${CMAKE_MATCH_2})
  string(SUBSTRING ${CMAKE_MATCH_1} 0 12 hash)
  if(NOT changes STREQUAL "")
    string(APPEND hash "-dirty")
  endif()
  set(description "${VERSION} (commit ${hash})")
  # The commit's time makes a later package an upgrade.
  string(TIMESTAMP time "%Y%m%d%H%M%S" UTC)
  string(REPLACE "-" "." package_version "${VERSION}+git${time}.${hash}")
else()
  set(description "${VERSION} (commit unknown)")
  set(package_version ${VERSION})
endif()

file(CONFIGURE OUTPUT ${OUTPUT}/version.cpp CONTENT "extern const char* const ciorch_version = \"${description}\";\n")
file(CONFIGURE OUTPUT ${OUTPUT}/version.cmake CONTENT "set(CPACK_DEBIAN_PACKAGE_VERSION ${package_version})\n")
