sluice_library(export sluice::engine sluice::formats)
