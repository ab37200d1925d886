sluice_library(report sluice::parallel)
target_link_libraries(sluice_report PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(sluice_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

find_file(SLUICE_D3 d3.min.js NO_DEFAULT_PATH DOC "d3.min.js of D3 5 to 7, which is built into reports"
          PATHS /usr/share/nodejs /usr/local/lib/node_modules /usr/lib/node_modules /opt/homebrew/lib/node_modules
          PATH_SUFFIXES d3/dist)

# The page becomes two string literals, with its data to go between them.
set(halves [["", ""]])
if(SLUICE_D3)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               page/report.html page/report.css page/report.js ${SLUICE_D3})
  file(READ page/report.html html)
  file(READ page/report.css style)
  file(READ page/report.js script)
  file(READ ${SLUICE_D3} d3)
  set(data [[)page", R"page(]])
  string(CONFIGURE "R\"page(${html})page\"" halves @ONLY)
else()
  message(WARNING "D3 was not found, so there will be no reports. Install node-d3, or set SLUICE_D3.")
endif()
file(CONFIGURE OUTPUT page.inc CONTENT "@halves@" @ONLY)
