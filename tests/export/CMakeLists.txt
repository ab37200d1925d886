sluice_test(export sluice::export)
