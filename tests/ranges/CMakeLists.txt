sluice_test(ranges)
