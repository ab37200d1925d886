sluice_test(partition sluice::systems sluice::formats)
