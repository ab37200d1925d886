if(SLUICE_TOOLS)
  sluice_test(sweep sluice::sweep)
endif()
