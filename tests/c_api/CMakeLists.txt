if(SLUICE_TOOLS)
  sluice_test(c_api sluice::c)
endif()
