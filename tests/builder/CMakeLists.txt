sluice_test(builder)
