# Only Highway's headers are used. Its shared library calibrates a timer as it loads, which would add 4 ms to
# every command.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

sluice_library(pointwise sluice::model)
target_include_directories(sluice_pointwise SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
