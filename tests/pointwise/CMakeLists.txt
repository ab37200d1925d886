if(SLUICE_TOOLS)
  sluice_test(pointwise sluice::pointwise)
endif()
