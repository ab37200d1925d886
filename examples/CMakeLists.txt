# A project of its own, which stands on an installed Sluice:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=WHERE_IT_IS_INSTALLED
cmake_minimum_required(VERSION 3.22)
project(sluice_examples C CXX)

find_package(sluice 0.1 REQUIRED)
add_executable(first_plan first_plan.cpp)
target_link_libraries(first_plan PRIVATE sluice::sluice)

add_executable(tiny_compiler tiny_compiler.cpp)
target_link_libraries(tiny_compiler PRIVATE sluice::sluice)

find_package(sluice 0.1 QUIET COMPONENTS tools c)
if(sluice_FOUND)
  add_executable(from_files from_files.cpp)
  target_link_libraries(from_files PRIVATE sluice::sweep sluice::targets)

  add_executable(from_c from_c.c)
  target_link_libraries(from_c PRIVATE sluice::c)
endif()
