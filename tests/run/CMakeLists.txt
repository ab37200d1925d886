sluice_test(run sluice::run sluice::emit sluice::io)
set_source_files_properties(firmware_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "SLUICE_CC=\"${CMAKE_C_COMPILER}\";SLUICE_SCRATCH=\"${CMAKE_CURRENT_BINARY_DIR}/firmware\"")
