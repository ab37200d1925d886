sluice_test(targets sluice::targets sluice::formats)
