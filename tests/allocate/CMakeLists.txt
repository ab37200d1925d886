sluice_test(allocate sluice::buffers)
