sluice_test(allocate sluice::buffers sluice::formats sluice::targets)
