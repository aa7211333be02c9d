# Makes the part `web`: the pages of src/web, bundled into one C++ file. npm's packages go into the build tree.

find_program(NODE_PROGRAM NAMES node nodejs REQUIRED)
find_program(NPM_PROGRAM npm REQUIRED)

set(web_source ${PROJECT_SOURCE_DIR}/src/web)
set(web_build ${PROJECT_BINARY_DIR}/web)
set(web_manifests ${web_source}/package.json ${web_source}/package-lock.json ${web_source}/.npmrc)
file(GLOB web_files CONFIGURE_DEPENDS LIST_DIRECTORIES false ${web_source}/*.* ${web_source}/*/*.ts
     ${web_source}/*/*.tsx ${web_source}/*/*.css)
file(MAKE_DIRECTORY ${web_build})

add_custom_command(
  OUTPUT ${web_build}/node_modules/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${web_manifests} .
  COMMAND ${NPM_PROGRAM} ci --omit=dev --ignore-scripts --prefer-offline --loglevel=error
  DEPENDS ${web_manifests}
  WORKING_DIRECTORY ${web_build}
  COMMENT "Installing the pages' packages")
add_custom_command(
  OUTPUT ${web_build}/files.cpp
  COMMAND ${NODE_PROGRAM} ${web_source}/bundle.mjs ${web_build}
  DEPENDS ${web_files} ${web_build}/node_modules/.package-lock.json
  COMMENT "Bundling the pages")

ciorch_part(web GENERATED ${web_build}/files.cpp)
