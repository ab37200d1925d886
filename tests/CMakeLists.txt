find_package(doctest REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
sluice_configure(test_support)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(test_support PUBLIC doctest::doctest sluice::parallel nlohmann_json::nlohmann_json)
set_source_files_properties(support/shared_files.cpp PROPERTIES COMPILE_DEFINITIONS
  "SLUICE_SHARED_DIR=\"${SLUICE_SHARED_DIR}\";SLUICE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SLUICE_ONNX=$<BOOL:${SLUICE_ONNX}>")

# sluice_test(NAME DEPENDENCY...): the program NAME_test, of every source in this folder.
function(sluice_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  sluice_configure(${name}_test)
  target_link_libraries(${name}_test PRIVATE test_support ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
