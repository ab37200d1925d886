# A project of its own, which builds Sluice as part of itself:
#   cmake -S examples/fetch -B build-fetch -DSLUICE_URL=A_GIT_URL -DSLUICE_TAG=A_COMMIT
cmake_minimum_required(VERSION 3.22)
project(sluice_fetch_example CXX)

include(FetchContent)
FetchContent_Declare(sluice GIT_REPOSITORY ${SLUICE_URL} GIT_TAG ${SLUICE_TAG})
FetchContent_MakeAvailable(sluice)

add_executable(first_plan ../first_plan.cpp)
target_link_libraries(first_plan PRIVATE sluice::sluice)
