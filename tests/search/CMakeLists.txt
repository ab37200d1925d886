sluice_test(search)
target_sources(search_test PRIVATE ${PROJECT_SOURCE_DIR}/bench/generators.cpp)
