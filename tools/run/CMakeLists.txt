sluice_library(run sluice::engine)
target_link_libraries(sluice_run PRIVATE sluice::pointwise)
target_compile_definitions(sluice_run PRIVATE SL_WITH_MEMMOVE)
set_target_properties(sluice_run PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
if(NOT MSVC)
  # The kernels' loops are written to be vectorized. A sum that overflows in a strange model wraps.
  target_compile_options(sluice_run PRIVATE $<$<COMPILE_LANGUAGE:C>:-fwrapv>)
  set_source_files_properties(kernels/family_8.c kernels/family_float.c PROPERTIES
                              COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endif()
