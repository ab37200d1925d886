sluice_test(sweep sluice::sweep)
