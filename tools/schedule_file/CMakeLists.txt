sluice_library(schedule_file sluice::engine sluice::io sluice::targets)
