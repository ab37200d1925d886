if(SLUICE_TOOLS)
  sluice_test(partition sluice::systems sluice::formats)
endif()
