set(libraries sluice::buffers sluice::export sluice::run sluice::systems)
sluice_test(fuzz ${libraries})
set_source_files_properties(readers.cpp PROPERTIES
  COMPILE_DEFINITIONS SLUICE_SEEDS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

option(SLUICE_FUZZ "Build sluice_fuzz, which needs Clang's libFuzzer" OFF)
if(SLUICE_FUZZ)
  add_executable(sluice_fuzz libfuzzer/main.cpp readers.cpp)
  sluice_configure(sluice_fuzz)
  target_include_directories(sluice_fuzz PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(sluice_fuzz PRIVATE ${libraries})
  target_link_options(sluice_fuzz PRIVATE -fsanitize=fuzzer)
endif()
