find_package(CLI11 2.1 REQUIRED)

# The command stands on every other tool.
foreach(tool IN LISTS tools)
  cmake_path(GET tool PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(NOT name MATCHES "^(c|cli|python)$")
    list(APPEND libraries $<TARGET_NAME_IF_EXISTS:sluice::${name}>)
  endif()
endforeach()

sluice_library(cli sluice::parallel)
target_link_libraries(sluice_cli PRIVATE CLI11::CLI11 ${libraries})
target_compile_definitions(sluice_cli PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")

add_executable(sluice ../main.cpp)
sluice_configure(sluice)
target_link_libraries(sluice PRIVATE sluice::cli)
