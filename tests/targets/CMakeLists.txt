if(SLUICE_TOOLS)
  sluice_test(targets sluice::targets sluice::formats)
endif()
