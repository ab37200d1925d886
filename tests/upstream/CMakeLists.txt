sluice_test(upstream sluice::formats)
