sluice_test(c_api sluice::c)
