sluice_library(engine sluice::model)
