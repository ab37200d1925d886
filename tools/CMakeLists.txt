find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
