# Always shared, so that a C, Rust or Go program links one library and needs no C++ toolchain.
set(BUILD_SHARED_LIBS ON)
sluice_library(c)
target_link_libraries(sluice_c PRIVATE sluice::parallel sluice::formats sluice::schedule_file sluice::targets)
set_target_properties(sluice_c PROPERTIES INTERFACE_COMPILE_FEATURES "")
target_compile_definitions(sluice_c PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(sluice_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
