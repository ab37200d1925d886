sluice_test(formats sluice::formats sluice::run)
