sluice_test(verify)
