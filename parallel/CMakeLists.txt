sluice_library(parallel sluice::engine TBB::tbb)
add_library(sluice::sluice ALIAS sluice_parallel)
