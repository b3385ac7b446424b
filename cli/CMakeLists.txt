find_package(CLI11 REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)

adjudge_library(cli
  PUBLIC adjudge_bench adjudge_launch adjudge_oracles adjudge_properties adjudge_reports
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json "${DW_LIBRARY}")
# Parsing arguments takes no time; optimising the parser does.
set_source_files_properties(command.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS ADJUDGE_VERSION="${PROJECT_VERSION}")
adjudge_program(adjudge adjudge main.cpp adjudge_cli)
adjudge_tests(cli LINK adjudge_core NEEDS programs stand_in_driver)
