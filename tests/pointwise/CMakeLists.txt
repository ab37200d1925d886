sluice_test(pointwise sluice::pointwise)
