sluice_library(emit sluice::engine)
target_link_libraries(sluice_emit PRIVATE sluice::run sluice::io)

# Firmware is assembled from the text of the very files that the executor compiles.
file(GLOB shipped CONFIGURE_DEPENDS ../run/kernels/*.h runtime/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped})
set(entries "")
foreach(path IN LISTS shipped)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"source(${text})source\"},\n")
endforeach()
file(CONFIGURE OUTPUT shipped_sources.inc CONTENT "@entries@" @ONLY)
target_include_directories(sluice_emit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
