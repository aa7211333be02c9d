# ciorch_windows_program(TARGET) gives a program what every one of ours needs on Windows.
function(ciorch_windows_program target)
  set(folder ${PROJECT_SOURCE_DIR}/packaging/windows)
  # Deep expressions and YAML count on the stack that other systems give.
  if(MSVC)
    target_sources(${target} PRIVATE ${folder}/ciorch.manifest)
    target_link_options(${target} PRIVATE /STACK:8388608)
  else()
    target_sources(${target} PRIVATE ${folder}/ciorch.rc)
    target_include_directories(${target} PRIVATE ${folder})
    target_link_options(${target} PRIVATE LINKER:--stack,8388608)
  endif()
endfunction()

enable_language(RC)
