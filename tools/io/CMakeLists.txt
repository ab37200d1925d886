sluice_library(io sluice::model nlohmann_json::nlohmann_json fmt::fmt)
