sluice_test(verify sluice::formats sluice::schedule_file)
