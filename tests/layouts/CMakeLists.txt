sluice_test(layouts)
