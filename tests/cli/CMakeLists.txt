sluice_test(cli sluice::targets)
add_dependencies(cli_test sluice)
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS SLUICE_COMMAND="$<TARGET_FILE:sluice>")
