if(NOT SLUICE_PYTHON)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 CONFIG REQUIRED)

# The whole package is put together here, so that it can be imported without being installed.
set(package ${PROJECT_BINARY_DIR}/python/sluice)
file(GLOB scripts CONFIGURE_DEPENDS sluice/*.py sluice/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(script IN LISTS scripts)
  configure_file(${script} ${package}/ COPYONLY)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(sluice_python NB_SUPPRESS_WARNINGS ${sources})
sluice_configure(sluice_python)
set_target_properties(sluice_python PROPERTIES OUTPUT_NAME _core UNITY_BUILD ON
                      LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)
target_include_directories(sluice_python PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(sluice_python PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sluice_python PRIVATE sluice::cli sluice::formats sluice::report sluice::run
                      sluice::schedule_file sluice::sweep sluice::systems sluice::targets)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(sluice_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

nanobind_add_stub(sluice_python_stub MODULE sluice._core OUTPUT ${package}/_core.pyi
                  PYTHON_PATH ${PROJECT_BINARY_DIR}/python DEPENDS sluice_python)

if(SKBUILD)
  install(TARGETS sluice_python LIBRARY DESTINATION sluice)
  install(FILES ${package}/_core.pyi DESTINATION sluice)
endif()
