if(SLUICE_TOOLS)
  sluice_test(export sluice::export)
endif()
