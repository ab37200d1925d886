find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sluice_bench ${sources})
sluice_configure(sluice_bench)
target_include_directories(sluice_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(sluice_bench PRIVATE SLUICE_SHARED_DIR="${SLUICE_SHARED_DIR}"
                           SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(sluice_bench PRIVATE benchmark::benchmark_main sluice::parallel sluice::c sluice::formats
                      sluice::systems sluice::targets)
