# Only Highway's headers are used. Its shared library calibrates a timer as it loads, which would add 4 ms to
# every command.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

sluice_library(pointwise sluice::model)
# A tile's loop is a few percent quicker if it starts a cache line.
target_compile_options(sluice_pointwise PRIVATE -falign-loops=64)
target_include_directories(sluice_pointwise SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
# Highway's own assertions would need that library.
target_compile_definitions(sluice_pointwise PRIVATE HWY_IS_DEBUG_BUILD=0)
