sluice_library(sweep sluice::parallel sluice::io)
target_link_libraries(sluice_sweep PRIVATE sluice::formats sluice::targets)
