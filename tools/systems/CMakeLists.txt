sluice_library(systems sluice::run sluice::schedule_file)

# The shipped systems are the very files that users copy.
file(GLOB shipped CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/samples/systems/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped})
set(entries "")
foreach(path IN LISTS shipped)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"json(${text})json\"},\n")
endforeach()
file(CONFIGURE OUTPUT shipped_systems.inc CONTENT "@entries@" @ONLY)
target_include_directories(sluice_systems PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
