sluice_library(targets sluice::io)
target_link_libraries(sluice_targets PRIVATE sluice::pointwise)
