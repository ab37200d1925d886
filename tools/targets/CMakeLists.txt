sluice_library(targets sluice::io)
