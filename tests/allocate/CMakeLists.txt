sluice_test(allocate)
