sluice_library(model Boost::headers)
