find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

file(GLOB tools CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(tool IN LISTS tools)
  cmake_path(GET tool PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
