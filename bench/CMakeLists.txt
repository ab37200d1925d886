find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sluice_bench ${sources})
sluice_configure(sluice_bench)
target_include_directories(sluice_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(sluice_bench PRIVATE SLUICE_SHARED_DIR="${SLUICE_SHARED_DIR}"
                           SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(sluice_bench PRIVATE benchmark::benchmark_main sluice::parallel sluice::c sluice::formats
                      sluice::systems sluice::targets sluice::pointwise sluice::run)

# The peer for 1x1 convolutions, where it is installed. OpenMP holds it to one thread.
find_library(ONEDNN_LIBRARY dnnl)
find_package(OpenMP QUIET COMPONENTS CXX)
if(ONEDNN_LIBRARY AND OpenMP_CXX_FOUND)
  set_source_files_properties(pointwise_bench.cpp PROPERTIES COMPILE_DEFINITIONS SLUICE_ONEDNN)
  target_link_libraries(sluice_bench PRIVATE ${ONEDNN_LIBRARY} ${OpenMP_CXX_LIBRARIES})
endif()
