sluice_test(docs)
