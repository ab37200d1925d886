sluice_library(parallel sluice::engine TBB::tbb)
add_library(sluice::sluice ALIAS sluice_parallel)
# oneTBB's flow graph casts a task down after destroying it, which UBSan would report.
target_compile_options(sluice_parallel PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-fno-sanitize=vptr>)
