# Puts the shell scripts that build a base into the program, as the strings that base_scripts.hpp declares.

set(CIORCH_BASE_SCRIPTS ${PROJECT_BINARY_DIR}/scripts/base_scripts.cpp)
set(definitions "")
foreach(name base_setup base_tool base_systemctl)
  set(script ${PROJECT_SOURCE_DIR}/src/environment/linux/bases/${name}.sh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(READ ${script} text)
  string(APPEND definitions "extern const char* const ${name}_script = R\"script(${text})script\";\n")
endforeach()
file(CONFIGURE OUTPUT ${CIORCH_BASE_SCRIPTS} CONTENT "namespace ciorch::environment {\n@definitions@}\n" @ONLY)
